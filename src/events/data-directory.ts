import { accessSync, constants, existsSync, mkdirSync, renameSync, statSync } from "node:fs";
import { open, rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { RootDatabase, Transaction } from "lmdb";
import { LorelogError } from "../domain/errors.js";
import { randomId } from "../domain/random-id.js";
import { checkLmdbFile } from "./lmdb-check.js";
import { commit, openLmdbFile, requireRoom, storageFailure } from "./lmdb-file.js";

export const logFileName = "log.mdb";
export const viewsFileName = "views.mdb";

/** The id of the process that has the directory to itself. */
const aloneKey = "alone";

/**
 * One process's claim on a data directory. Each holds a read of `presence.mdb`, a file that is never swapped, so LMDB's
 * table of readers says who is here, and forgets those who died.
 */
export class DataDirectory {
  readonly path: string;
  readonly #presence: RootDatabase;
  readonly #claim: Transaction;
  #alone = false;

  /** Makes the directory when it is missing. With `alone`, no one else may have it open until `close`. */
  static async open(path: string, { alone = false } = {}): Promise<DataDirectory> {
    const directory = new DataDirectory(resolve(path), await openPresence(resolve(path)));
    try {
      await directory.#yieldToSoleUser();
      if (alone) await directory.#excludeOthers();
      return directory;
    } catch (error) {
      await directory.close();
      throw error;
    }
  }

  private constructor(path: string, presence: RootDatabase) {
    this.path = path;
    this.#presence = presence;
    this.#claim = presence.useReadTransaction();
  }

  /** For what is derived from the log and may be deleted at any time. */
  get cache(): string {
    return join(this.path, "cache");
  }

  /** The path of a file, which `create` makes elsewhere if it is missing, so that a crash never leaves half of one. */
  async ensure(name: string, create: (path: string) => Promise<void>): Promise<string> {
    const path = join(this.path, name);
    if (existsSync(path)) return path;
    await this.withScratch(async (scratch) => {
      await create(scratch);
      this.#presence.transactionSync(() => {
        if (!existsSync(path)) renameSync(scratch, path);
      });
    });
    await syncFolder(this.path);
    return path;
  }

  /** Lends a path on the same disk, and deletes what is left there. */
  async withScratch<T>(work: (path: string) => Promise<T>): Promise<T> {
    const path = join(this.path, `scratch-${randomId()}`);
    requireRoom(path);
    try {
      return await work(path);
    } finally {
      await removeLmdbFile(path);
    }
  }

  async close(): Promise<void> {
    // If this fails, the next to open the directory sees that the mark is stale.
    if (this.#alone) await commit(this.#presence, () => this.#presence.removeSync(aloneKey)).catch(() => {});
    this.#claim.done();
    await this.#presence.close();
  }

  async #yieldToSoleUser(): Promise<void> {
    const pid: number | undefined = this.#presence.get(aloneKey, { transaction: this.#claim });
    if (pid === undefined) return;
    if (this.#others().includes(pid)) {
      throw new LorelogError(
        "storage_in_use",
        `Process ${pid} is compacting or restoring ${this.path}. Try again when it has ended.`,
      );
    }
    await commit(this.#presence, () => this.#presence.get(aloneKey) === pid && this.#presence.removeSync(aloneKey));
  }

  /** The mark comes before the look, so a process that is just arriving either sees the mark or is seen. */
  async #excludeOthers(): Promise<void> {
    const refuseIfShared = () => {
      const others = [...new Set(this.#others())].map((pid) => (pid === process.pid ? `${pid} (this one)` : pid));
      if (others.length === 0) return;
      throw new LorelogError(
        "storage_in_use",
        `${this.path} is open in process ${others.join(", ")}. This needs the directory to itself: stop what has it open, and try again.`,
      );
    };
    refuseIfShared();
    await commit(this.#presence, () => this.#presence.putSync(aloneKey, process.pid));
    this.#alone = true;
    refuseIfShared();
  }

  /** The process behind each claim but this one. */
  #others(): number[] {
    this.#presence.resetReadTxn();
    this.#presence.readerCheck();
    const pids = [...this.#presence.readerList().matchAll(/^\s*(\d+) \w+ \d+$/gm)].map(([, pid]) => Number(pid));
    return pids.toSpliced(pids.indexOf(process.pid), 1);
  }
}

async function openPresence(directory: string): Promise<RootDatabase> {
  const path = join(directory, "presence.mdb");
  try {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    accessSync(directory, constants.W_OK);
  } catch (cause) {
    throw storageFailure(`write to ${directory}`, cause);
  }
  if (statSync(path, { throwIfNoEntry: false })?.size) {
    const check = () => checkLmdbFile(path, "It holds no data: delete it while no process has the directory open.");
    // Another process may be making it at this moment.
    await check().catch(() => sleep(100).then(check));
  } else requireRoom(path);
  return openLmdbFile(path);
}

export async function removeLmdbFile(path: string): Promise<void> {
  await Promise.all([path, `${path}-lock`].map((file) => rm(file, { force: true })));
}

/** Puts a finished file in place, in one step that a power cut cannot undo. No process may have either open. */
export async function replaceLmdbFile(finished: string, path: string): Promise<void> {
  await rm(`${path}-lock`, { force: true });
  await sync(finished, "r+");
  renameSync(finished, path);
  await syncFolder(dirname(path));
}

async function syncFolder(path: string): Promise<void> {
  if (process.platform !== "win32") await sync(path, "r");
}

async function sync(path: string, flags: string): Promise<void> {
  const handle = await open(path, flags);
  await handle.sync().finally(() => handle.close());
}
