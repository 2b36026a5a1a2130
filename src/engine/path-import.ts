import { readdir, readFile, stat } from "node:fs/promises";
import { join, relative, sep } from "node:path";
import { LorelogError, messageOf } from "../domain/errors.js";
import { isUserFolder } from "../formats/index.js";
import { FileBatch, type FileOutcome, type PathImportOptions } from "./file-batch.js";
import type { Runtime } from "./runtime.js";
import { importUserFolder } from "./user-folder-import.js";

export async function importPaths(
  runtime: Runtime,
  paths: readonly string[],
  options: PathImportOptions,
): Promise<FileOutcome[]> {
  const batch = new FileBatch(runtime, options, readBytes);
  const files: string[] = [];
  for (const path of paths) {
    await batch.guard(path, async () => {
      const inside = await filesInside(path);
      if (inside && isUserFolder(inside)) await importUserFolder(batch, path, inside);
      else for (const file of inside ?? [undefined]) files.push(file === undefined ? path : join(path, file));
    });
  }
  await batch.importLoose(files);
  return batch.outcomes;
}

/** Relative paths with "/", without hidden files; undefined when the path is no folder. */
async function filesInside(path: string): Promise<string[] | undefined> {
  try {
    if (!(await stat(path)).isDirectory()) return undefined;
    const entries = await readdir(path, { recursive: true, withFileTypes: true });
    const files = entries
      .filter((entry) => !entry.isDirectory())
      .map((entry) => relative(path, join(entry.parentPath, entry.name)).split(sep));
    return files.flatMap((parts) => (parts.some((part) => part.startsWith(".")) ? [] : parts.join("/"))).sort();
  } catch (cause) {
    throw unreadable(path, cause);
  }
}

async function readBytes(path: string): Promise<Uint8Array> {
  return readFile(path).catch((cause: unknown) => Promise.reject(unreadable(path, cause)));
}

function unreadable(path: string, cause: unknown): LorelogError {
  return new LorelogError(
    "file_unreadable",
    `Could not read ${path} (${messageOf(cause).split(",")[0]}). Check the path and its permissions.`,
    { cause },
  );
}
