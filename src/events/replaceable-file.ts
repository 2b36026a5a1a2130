import { close, existsSync, fstatSync, openSync, renameSync, statSync } from "node:fs";
import { dirname } from "node:path";
import type { Database, Key, RootDatabase } from "lmdb";
import { keepingOwner } from "../domain/current-owner.js";
import { LorelogError } from "../domain/errors.js";
import { checkLmdbFile } from "./lmdb-check.js";
import { commit, commitSync, openLmdbFile, storageFailure, syncFolder, withPrefix } from "./lmdb-file.js";
import type { Presence } from "./presence.js";

/** What one kind of file holds. */
export interface Layout<Tables> {
  /** What to do about a damaged one. */
  cure: string;
  /** A small table that has room for a rewrite's notes. */
  notes: string;
  open(file: RootDatabase, path: string): Tables;
}

/**
 * While a file is being rewritten, this key holds the rewriter's id, and `[rewriting, n]` the keys that the n-th commit
 * changed. It is set before the file is replaced and stays in the old one, so only who sees it need look at the path.
 */
export const rewriting = "rewriting";
export type Change = [table: string, key: Key];
export type Notes = Database<string | Change[], Key>;

interface Handle {
  root: RootDatabase;
  notes: Notes;
  /** Closed last and on another thread, since the last close of a deleted file waits while its space is freed. */
  fd: number;
  inode: bigint;
  commits: Set<Promise<unknown>>;
}

const replaced = Symbol("replaced");

/** An LMDB file that another process may replace with a fresh copy at any time. Reads and writes follow it there. */
export class ReplaceableFile<Tables extends object> {
  /** Its fields change with the file, so none may be kept. */
  readonly tables = {} as Tables;
  readonly #path: string;
  readonly #layout: Layout<Tables>;
  readonly #presence: Presence | undefined;
  #handle: Handle;
  #changes: Change[] | undefined;
  #closing: Promise<unknown> | undefined;

  /** Without `presence`, the file is not one of a data directory's own, and is never replaced. */
  constructor(path: string, layout: Layout<Tables>, presence?: Presence) {
    this.#path = path;
    this.#layout = layout;
    this.#presence = presence;
    this.#handle = this.#open();
  }

  /** Without this, reads go on in a snapshot from before another process's commit. */
  refresh(): Tables {
    const handle = this.#handle;
    handle.root.resetReadTxn();
    if (handle.notes.doesExist(rewriting) && this.#isReplaced(handle)) this.#reopen();
    return this.tables;
  }

  /** For a reader that misses what it knows to be there: another process's opening has hidden the last commit. */
  recover(): Tables {
    commitSync(this.#handle.root, () => {});
    return this.refresh();
  }

  /** Runs `write` once, atomically, and resolves when it is on disk. */
  async commit<T>(write: () => T): Promise<T> {
    for (;;) {
      const handle = this.#handle;
      const committing = commit(handle.root, () => this.#write(handle, write));
      handle.commits.add(committing);
      const outcome = await keepingOwner(committing).finally(() => handle.commits.delete(committing));
      if (outcome !== replaced) return outcome;
      if (handle === this.#handle) this.#reopen();
    }
  }

  async close(): Promise<void> {
    this.#closing ??= release(this.#handle);
    await this.#closing;
  }

  /** A file is replaced under its write lock, so one that is in place now stays there until this commit is done. */
  #write<T>(handle: Handle, write: () => T): T | typeof replaced {
    const { notes } = handle;
    const rewriter = notes.get(rewriting) as string | undefined;
    if (rewriter === undefined) return write();
    if (this.#isReplaced(handle)) return replaced;
    if (this.#presence?.isHere(rewriter) === false) {
      notes.removeSync(rewriting);
      return write();
    }
    const changes: Change[] = [];
    this.#changes = changes;
    try {
      const result = write();
      notes.putSync([rewriting, lastNote(notes) + 1], changes);
      return result;
    } finally {
      this.#changes = undefined;
    }
  }

  #isReplaced({ inode }: Handle): boolean {
    return statSync(this.#path, { bigint: true }).ino !== inode;
  }

  #reopen(): void {
    if (this.#closing) throw new LorelogError("engine_closed", "The engine is closed. Open another.");
    const old = this.#handle;
    this.#handle = this.#open();
    void release(old);
  }

  #open(): Handle {
    const open = (): Handle => {
      const root = openInPlace(this.#path, this.#layout.cure);
      try {
        const tables = this.#layout.open(root, this.#path);
        const [notes, fd] = [openNotes(root, this.#layout), openSync(this.#path, "r")];
        for (const table of Object.values(tables)) this.#watch(table);
        Object.assign(this.tables, tables);
        return { root, notes, fd, inode: fstatSync(fd, { bigint: true }).ino, commits: new Set() };
      } catch (error) {
        void root.close();
        throw error instanceof LorelogError ? error : storageFailure(`open ${this.#path}`, error);
      }
    };
    return this.#presence ? this.#presence.exclusively(open) : open();
  }

  #watch(table: Database & { name: string }): void {
    const [put, remove] = [table.putSync.bind(table), table.removeSync.bind(table)];
    table.putSync = (key: Key, value: unknown, options?: object | number) => {
      this.#changes?.push([table.name, key]);
      return put(key, value, options as object);
    };
    table.removeSync = (key: Key) => {
      this.#changes?.push([table.name, key]);
      return remove(key);
    };
  }
}

async function release({ root, fd, commits }: Handle): Promise<void> {
  await Promise.allSettled(commits);
  await root.close();
  await new Promise((resolve) => close(fd, resolve));
}

export function openNotes(root: RootDatabase, { notes }: Layout<unknown>): Notes {
  return root.openDB({ name: notes, encoding: "json" });
}

export function lastNote(notes: Notes): number {
  const [key] = notes.getKeys({ start: withPrefix(rewriting).end, end: [rewriting, 0], reverse: true, limit: 1 });
  return key ? ((key as Key[])[1] as number) : 0;
}

export function successorOf(path: string): string {
  return `${path}.next`;
}

/**
 * A file and its lock file must be opened as a pair, and are replaced by two renames. So both happen only inside
 * `Presence.exclusively`, and a successor's lock file that is left by itself means that the second rename is still due.
 */
export function finishSwap(path: string): void {
  const successor = successorOf(path);
  if (existsSync(successor) || !existsSync(`${successor}-lock`)) return;
  syncFolder(dirname(path));
  renameSync(`${successor}-lock`, `${path}-lock`);
}

/** For a data directory's own file, call it inside `Presence.exclusively`. */
export function openInPlace(path: string, cure: string): RootDatabase {
  finishSwap(path);
  checkLmdbFile(path, cure);
  return openLmdbFile(path);
}
