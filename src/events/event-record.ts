import { crc32 } from "node:zlib";
import { LorelogError } from "../domain/errors.js";
import type { NewEvent } from "./catalogue.js";
import type { RecordedEvent } from "./log.js";
import { schemaVersionOf, upcast } from "./upcast.js";

type Fields = [stream: string, version: number, time: number, type: string, schema: number, data: object];

const checksumBytes = 4;

/** A record is the CRC-32 of the rest, then the fields as a JSON array. */
export function encodeEvent(stream: string, version: number, time: number, { type, data }: NewEvent): Buffer {
  const json = JSON.stringify([stream, version, time, type, schemaVersionOf(type), data] satisfies Fields);
  const record = Buffer.allocUnsafe(checksumBytes + Buffer.byteLength(json));
  record.write(json, checksumBytes);
  record.writeUInt32BE(crc32(record.subarray(checksumBytes)));
  return record;
}

/** `where` and `index` name the record in an error. */
export function decodeEvent(record: Buffer, where: string, index: number): RecordedEvent {
  // LMDB lends a large buffer with a false `length`, so the end must be explicit.
  const json = record.subarray(checksumBytes, record.length);
  if (record.length <= checksumBytes || crc32(json) !== record.readUInt32BE()) {
    throw new LorelogError("storage_damaged", `Event ${index} of ${where} fails its checksum. Restore a backup.`);
  }
  const [stream, version, time, type, schema, data] = JSON.parse(json.toString()) as Fields;
  return { stream, version, time, type, data: upcast(type, schema, data).data } as RecordedEvent;
}
