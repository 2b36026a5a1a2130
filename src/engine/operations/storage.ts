import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { LorelogError } from "../../domain/errors.js";
import { DataDirectory, logFileName, viewsFileName } from "../../events/data-directory.js";
import { LmdbLog } from "../../events/lmdb-log.js";
import type { EventLog } from "../../events/log.js";
import { ViewStore } from "../../projections/view-store.js";

export interface StorageOptions {
  /** Made when it is missing. Several processes may share it. */
  dataDir: string;
}

/** A log, and the saved views of it. */
export interface Storage {
  /** What opens it again. */
  readonly options: StorageOptions;
  readonly directory: DataDirectory;
  readonly log: EventLog;
  readonly saved: ViewStore;
  close(): Promise<void>;
}

export async function openStorage({ dataDir }: StorageOptions): Promise<Storage> {
  const opened: { close(): Promise<void> }[] = [];
  const close = async () => {
    for (const part of opened.splice(0).reverse()) await part.close();
  };
  try {
    const directory = await DataDirectory.open(dataDir);
    opened.push(directory);
    const log = await openLocalLog(directory);
    opened.push(log);
    const saved = await ViewStore.open(await directory.ensure(viewsFileName, ViewStore.create));
    opened.push(saved);
    return { options: { dataDir: directory.path }, directory, log, saved, close };
  } catch (error) {
    await close();
    throw error;
  }
}

export async function openLocalLog(directory: DataDirectory): Promise<LmdbLog> {
  const [views, log] = [join(directory.path, viewsFileName), join(directory.path, logFileName)];
  // The log is made first, so views without it mean that it was lost. That must not pass for an empty store.
  if (existsSync(views) && !existsSync(log)) {
    throw new LorelogError(
      "storage_damaged",
      `${log} is missing. Put it back or restore a backup; to start afresh, delete ${views} too.`,
    );
  }
  return LmdbLog.open(await directory.ensure(logFileName, LmdbLog.create));
}

export function holdsFiles(dataDir: string): boolean {
  return existsSync(dataDir) && readdirSync(dataDir).some((name) => /^(log|views.*)\.mdb$/.test(name));
}

/** For work on data that must be there already: a mistyped path would otherwise be made, and found sound. */
export function requireData({ dataDir }: StorageOptions): void {
  if (holdsFiles(dataDir)) return;
  throw new LorelogError("file_unreadable", `${dataDir} holds no lorelog data. Name the data directory.`);
}
