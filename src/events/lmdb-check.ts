import { execFile } from "node:child_process";
import { closeSync, fstatSync, openSync, readSync, truncateSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { LorelogError } from "../domain/errors.js";
import { openLmdbFile, storageFailure } from "./lmdb-file.js";

const probe = fileURLToPath(new URL("../../dist/events/lmdb-probe.js", import.meta.url));

/** Byte offsets in each of the two pages that open an LMDB file. */
const offsets = { magic: 24, pageSize: 48, lastPage: 144, end: 160 };
const magic = 0xbeefc0de;

interface Extent {
  size: number;
  /** Where the last page ends; absent when the file is not LMDB's. */
  needed?: number;
}

/** LMDB maps its file, so reading a cut or foreign one kills the process. This refuses it first, and changes nothing. */
export async function checkLmdbFile(path: string, cure: string): Promise<void> {
  const { size, needed } = extentOf(path);
  const refusal = (fault: string) => new LorelogError("storage_damaged", `${path} ${fault}. ${cure}`);
  if (size === 0) throw refusal("is empty");
  if (needed === undefined) throw refusal("is not a lorelog file");
  if (size >= needed) return;
  // LMDB never writes a last page that was freed at once, so after a deletion a whole file can be short.
  if (size % 4096 !== 0 || !(await readsToTheEnd(path))) throw refusal(`is cut off: it has ${size} of ${needed} bytes`);
  await pad(path);
}

function extentOf(path: string): Extent {
  let fd: number | undefined;
  try {
    fd = openSync(path, "r");
    const first = readHeader(fd, 0);
    const pageSize = first.readUInt32LE(offsets.pageSize);
    const lastPages = [first, readHeader(fd, pageSize)].map((page) => Number(page.readBigUInt64LE(offsets.lastPage)));
    // The size is taken last, as another process may be adding to the file.
    const { size } = fstatSync(fd);
    return first.readUInt32LE(offsets.magic) === magic
      ? { size, needed: (Math.max(...lastPages) + 1) * pageSize }
      : { size };
  } catch (cause) {
    throw storageFailure(`read ${path}`, cause);
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

function readHeader(fd: number, position: number): Buffer {
  const header = Buffer.alloc(offsets.end);
  readSync(fd, header, 0, header.length, position);
  return header;
}

function readsToTheEnd(path: string): Promise<boolean> {
  return promisify(execFile)(process.execPath, [probe, path]).then(
    () => true,
    () => false,
  );
}

/** Spares the next opening the probe. The write lock keeps the file from growing meanwhile. */
async function pad(path: string): Promise<void> {
  const file = openLmdbFile(path);
  try {
    file.transactionSync(() => {
      const { size, needed = 0 } = extentOf(path);
      if (size < needed) truncateSync(path, needed);
    });
  } finally {
    await file.close();
  }
}
