import { isUtf8 } from "node:buffer";
import { Readable } from "node:stream";
import type { FastifyRequest } from "fastify";
import { isLarge, jsonBytes, parseInSlices, textBytesInSlices, wakeAs } from "../slicing.js";
import { Problem } from "./problem.js";

const byteOrderMark = Buffer.from("\uFEFF");

/** A schema's check cannot pause, and takes microseconds for each value. Only a variable's value needs none. */
function limitsOf(bodyBytes: number, anyJson = false) {
  const values = Math.ceil(Math.max(bodyBytes, 2 ** 22) / (anyJson ? 8 : 64));
  return { values, keys: Math.ceil(values / 4) };
}

/** A body is JSON whatever type it claims, so `curl -d` needs no header. */
export async function parseBody(request: FastifyRequest, bytes: Buffer): Promise<unknown> {
  const { upload, anyJson } = request.routeOptions.config;
  if (upload) return bytes;
  if (bytes.length === 0) return undefined;
  await new Promise<void>((start) => wakeAs(request.caller?.owner ?? "", start));
  try {
    if (!isUtf8(bytes)) throw new Error("It has bytes that are no character");
    const json = byteOrderMark.equals(bytes.subarray(0, 3)) ? bytes.subarray(3) : bytes;
    return await parseInSlices(json, limitsOf(request.server.service.limits.bodyBytes, anyJson));
  } catch (error) {
    if (error instanceof RangeError)
      throw new Problem("body_too_large", `The body may have ${error.message}. Send less, or import a file.`);
    throw new Problem("invalid_json", `The body is not JSON in UTF-8: ${(error as Error).message}.`);
  }
}

/** A large answer is written piece by piece, as fast as its reader takes it. */
export function serialize(data: unknown): string | Readable {
  return isLarge(data) ? Readable.from(jsonBytes(data), { objectMode: false }) : JSON.stringify(data);
}

/** Fastify sends a stream as it would the text, which is what a route's schema names. */
export function fileBody(text: string): string {
  return isLarge(text) ? (Readable.from(textBytesInSlices(text), { objectMode: false }) as never) : text;
}
