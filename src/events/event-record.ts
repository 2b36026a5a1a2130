import { crc32 } from "node:zlib";
import { LorelogError } from "../domain/errors.js";
import { joinInSlices, jsonBytes, parseInSlices } from "../domain/sliced-json.js";
import { pause } from "../domain/time-slice.js";
import { type AbridgedStart, abridge, restore, type Start } from "./abridged-start.js";
import type { EventType, NewEvent } from "./catalogue.js";
import type { RecordedEvent } from "./log.js";
import { expanded, shortened } from "./phrases.js";
import { schemaVersionOf, upcast } from "./upcast.js";

/** With `base`, the data is abridged against that version of the stream. */
type Fields = [
  stream: string,
  version: number,
  time: number,
  type: string,
  schema: number,
  data: object,
  base?: number,
];

/** The fields of a record that holds its data whole. */
export type BaseReader = (stream: string, version: number) => Fields;

const checksumBytes = 4;
const checksumStep = 2 ** 20;
const longestHeader = 160;
/** A longer record would gain little, and may be read in slices, as plain JSON. */
const longestShortened = 16 * 1024;

/** A record is the CRC-32 of the rest, then the fields as a JSON array, with its usual phrases shortened. */
export function encodeEvent(stream: string, version: number, time: number, event: NewEvent, base?: Fields): Buffer {
  const fields: Fields = [stream, version, time, event.type, schemaVersionOf(event.type), event.data];
  if (event.type === "generation.started" && base?.[4] === fields[4]) {
    fields.splice(5, 1, abridge(event.data, base[5] as Start), base[1]);
  }
  const plain = JSON.stringify(fields);
  const json = plain.length > longestShortened ? plain : shortened(plain);
  const record = Buffer.allocUnsafe(checksumBytes + Buffer.byteLength(json));
  record.write(json, checksumBytes);
  record.writeUInt32BE(crc32(record.subarray(checksumBytes)));
  return record;
}

/** The record of a large event that is not abridged. */
export async function encodeInSlices(stream: string, version: number, time: number, event: NewEvent): Promise<Buffer> {
  const fields: Fields = [stream, version, time, event.type, schemaVersionOf(event.type), event.data];
  const pieces: Buffer[] = [Buffer.alloc(checksumBytes)];
  let checksum = 0;
  for await (const piece of jsonBytes(fields)) {
    checksum = crc32(piece, checksum);
    pieces.push(piece);
  }
  pieces[0]?.writeUInt32BE(checksum);
  return joinInSlices(pieces);
}

/** `where` and `index` name the record in an error. */
export function fieldsOf(record: Buffer, where: string, index: number): Fields {
  const json = checkedJson(record, where, index).toString();
  return JSON.parse(json.length > longestShortened ? json : expanded(json)) as Fields;
}

/** Gives a large record anew, since what LMDB lends does not outlast a pause. */
export type Lender = () => Buffer;

/** Checks a large record, and fills `copy` with its JSON. */
export async function checkInSlices(lend: Lender, where: string, index: number, copy?: Buffer): Promise<void> {
  let checksum = 0;
  for (let start = checksumBytes; ; start += checksumStep) {
    await pause();
    const record = lend();
    const piece = record.subarray(start, Math.min(record.length, start + checksumStep));
    checksum = crc32(piece, checksum);
    copy?.set(piece, start - checksumBytes);
    if (start + checksumStep < record.length) continue;
    if (checksum !== record.readUInt32BE()) throw damagedRecord(where, index);
    return;
  }
}

export async function fieldsInSlices(lend: Lender, where: string, index: number): Promise<Fields> {
  const json = Buffer.allocUnsafeSlow(lend().length - checksumBytes);
  await checkInSlices(lend, where, index, json);
  return parseInSlices(json) as Promise<Fields>;
}

/** The event with empty data, unless it has one of these types. Its record has yet to be checked. */
export function envelopeUnless(types: ReadonlySet<string>, record: Buffer, stream: string, version: number) {
  const { type, time } = headerOf(record, version);
  return types.has(type) ? undefined : ({ stream, version, time, type, data: {} } as RecordedEvent);
}

export function checkedJson(record: Buffer, where: string, index: number): Buffer {
  // LMDB lends a large buffer with a false `length`, so the end must be explicit.
  const json = record.subarray(checksumBytes, record.length);
  if (record.length <= checksumBytes || crc32(json) !== record.readUInt32BE()) throw damagedRecord(where, index);
  return json;
}

/** Reads only the record's first bytes. Its checksum is checked when the event itself is read. */
export function headerOf(record: Buffer, position: number): Omit<RecordedEvent, "data"> {
  const start = expanded(record.toString("utf8", checksumBytes, Math.min(record.length, longestHeader)));
  const [, stream, version, time, type] = /^\["([^"]+)",(\d+),([^,]+),"([^"]+)"/.exec(start) ?? [];
  if (stream === undefined) throw damagedRecord("the feed", position);
  return { stream, version: Number(version), time: Number(time), type: type as EventType };
}

export function damagedRecord(where: string, index: number): LorelogError {
  return new LorelogError("storage_damaged", `Event ${index} of ${where} fails its checksum. Restore a backup.`);
}

export function eventOf(
  [stream, version, time, type, schema, data, base]: Fields,
  readBase: BaseReader,
): RecordedEvent {
  const whole = base === undefined ? data : restore(data as AbridgedStart, readBase(stream, base)[5] as Start);
  return { stream, version, time, type, data: upcast(type, schema, whole).data } as RecordedEvent;
}
