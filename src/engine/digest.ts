import { createHash } from "node:crypto";
import { isJsonObject } from "../domain/json.js";
import { hashInSlices, isLarge, jsonInSlices, setMember } from "../domain/sliced-json.js";
import { sortInSlices } from "../domain/sliced-lists.js";
import { pause } from "../domain/time-slice.js";

/** 128 bits of the value's SHA-256, in hex. */
export function digestOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 32);
}

/** The same, for a value that can be large. */
export async function digestInSlices(value: unknown): Promise<string> {
  return (await hashInSlices(value)).slice(0, 32);
}

/** An id that the same thing gets each time that this owner imports it, and that no other owner's copy has. */
export function idFromDigest(owner: string, digest: string): string {
  return digestOf([owner, digest]).slice(0, 12);
}

const byText = (a: string, b: string) => (a < b ? -1 : 1);

/** Tells one request from another. The order of an object's fields does not count. */
export async function fingerprintOf(request: unknown): Promise<string> {
  const digest = isLarge(request)
    ? await digestInSlices(await jsonInSlices(await sortedCopy([request])))
    : digestOf(JSON.stringify([request], withSortedFields));
  return digest.slice(0, 16);
}

function withSortedFields(_: string, value: unknown): unknown {
  return isJsonObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => byText(a, b))) : value;
}

async function sortedCopy(value: unknown): Promise<unknown> {
  if (typeof value !== "object" || value === null) return value;
  await pause();
  if (!isLarge(value)) return JSON.parse(JSON.stringify(value, withSortedFields));
  const copy = Array.isArray(value) ? [] : {};
  for (const key of Array.isArray(value) ? value.keys() : await sortInSlices(Object.keys(value), byText)) {
    setMember(copy, key, await sortedCopy(Reflect.get(value, key)));
    await pause();
  }
  return copy;
}
