import type { RootDatabase } from "lmdb";
import { openLmdbFile } from "../../src/events/lmdb-file.js";

/** Changes a file behind the engine's back. */
export async function tamper(path: string, change: (file: RootDatabase) => unknown): Promise<void> {
  const file = openLmdbFile(path);
  change(file);
  await file.close();
}
