import { open, type RootDatabase } from "lmdb";
import { LorelogError, messageOf } from "../domain/errors.js";

export function openLmdbFile(path: string): RootDatabase {
  try {
    return open({
      path,
      noSubdir: true,
      // With the defaults, a write is readable before it is synced, and a full disk is an unhandled rejection.
      overlappingSync: false,
      eventTurnBatching: false,
    });
  } catch (cause) {
    throw storageFailure(`open ${path}`, cause);
  }
}

/** Runs `write` atomically, and resolves once it is on disk. */
export async function commit<T>(file: RootDatabase, write: () => T): Promise<T> {
  try {
    // A plain transaction that throws still commits its earlier puts; a child transaction does not.
    return await file.childTransaction(write);
  } catch (error) {
    if (error instanceof LorelogError) throw error;
    const { commitError } = error as { commitError?: Promise<never> };
    throw storageFailure("write to the data directory", (await commitError?.catch((cause: unknown) => cause)) ?? error);
  }
}

function storageFailure(action: string, cause: unknown): LorelogError {
  return new LorelogError(
    "storage_failed",
    `Could not ${action}: ${messageOf(cause)}. Nothing was written; check free space and permissions, then try again.`,
    { cause },
  );
}

/** LMDB keys cannot hold NUL, and would merge lone surrogates; JSON escapes both. */
export function keyText(text: string): string {
  return JSON.stringify(text);
}
