import { fnv1a } from "../domain/fnv1a.js";

/*
 * Finds the checkpoint that last changed a row, with no database entry for each row. Checkpoints are numbered from 1.
 * As in a Fenwick tree, the index saved with number n covers the last `span(n)` of them, so any n is covered by a few.
 * An index is a sorted array of numbers, each the hash of an address above the number of a checkpoint that holds it.
 */

const numbers = 2 ** 21;
const entryBytes = Float64Array.BYTES_PER_ELEMENT;

export function span(number: number): number {
  return number & -number;
}

export function addressHash(address: string): number {
  return fnv1a(address) >>> 0;
}

export function buildIndex(
  number: number,
  addresses: Iterable<string>,
  earlier: (number: number) => Uint8Array,
): Buffer {
  const own = Array.from(addresses, (address) => addressHash(address) * numbers + number);
  const parts: Uint8Array[] = [];
  for (let step = 1; step < span(number); step *= 2) parts.push(earlier(number - step));
  const entries = new Float64Array(parts.reduce((count, part) => count + part.length / entryBytes, own.length));
  const bytes = Buffer.from(entries.buffer);
  entries.set(own);
  let offset = own.length * entryBytes;
  for (const part of parts) {
    bytes.set(part, offset);
    offset += part.length;
  }
  entries.sort();
  return bytes;
}

/** The newest checkpoint before number `before` that may hold the address; 0 when there is none. */
export function searchIndex(index: Buffer, hash: number, before = numbers): number {
  const first = hash * numbers;
  let [low, high] = [0, index.length / entryBytes];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (index.readDoubleLE(middle * entryBytes) < first + before) low = middle + 1;
    else high = middle;
  }
  return low === 0 ? 0 : Math.max(0, index.readDoubleLE((low - 1) * entryBytes) - first);
}
