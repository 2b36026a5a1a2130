import { createHash } from "node:crypto";
import type { Database, RootDatabase } from "lmdb";
import { LorelogError } from "../domain/errors.js";
import { checkLmdbFile } from "../events/lmdb-check.js";
import { copyLmdbFile } from "../events/lmdb-copy.js";
import { commit, keyText, openLmdbFile, withPrefix } from "../events/lmdb-file.js";
import type { Projection } from "./projection.js";

/** The rows that changed since the checkpoint before. */
export interface CheckpointRows {
  version: number;
  rows: ReadonlyMap<string, unknown>;
}

/** What a fold from the first event gave. It stands in for all that is saved up to version `through`. */
export interface FreshView {
  projection: Projection;
  stream: string;
  through: number;
  checkpoints: readonly CheckpointRows[];
}

/** An undefined place removes the bookmark. */
type Bookmarks = Record<string, string | undefined>;

type RowKey = [stream: string, view: string, address: string, version: number];

/** The address under which a checkpoint marks itself complete. */
const marker = "";
const longestAddress = 256;
const cure = "Delete it while no process has the directory open; the views are made again from the log.";

/**
 * Saved views. A row is stored under the version at which it held, and never changes. So all processes write the
 * same rows, a reader is never disturbed by a writer, and the past stays readable.
 */
export class ViewStore {
  readonly #file: RootDatabase;
  readonly #rows: Database<unknown, RowKey>;
  /** How far the pipeline, a rebuild and the clearing of erased streams have come. */
  readonly #bookmarks: Database<string, string>;

  static create(path: string): Promise<void> {
    return new ViewStore(path).close();
  }

  static async open(path: string): Promise<ViewStore> {
    await checkLmdbFile(path, cure);
    return new ViewStore(path);
  }

  /** Into a new file, without the rows of streams that are gone. */
  static async copy(from: string, to: string, exists: (stream: string) => boolean): Promise<void> {
    await checkLmdbFile(from, cure);
    return copyLmdbFile(from, to, { keep: (table, key) => table !== "rows" || exists((key as RowKey)[0]) });
  }

  private constructor(path: string) {
    this.#file = openLmdbFile(path);
    this.#rows = this.#file.openDB({ name: "rows", encoding: "json" });
    this.#bookmarks = this.#file.openDB({ name: "bookmarks", encoding: "string" });
  }

  /** The latest checkpoint up to `version`; 0 when there is none. */
  checkpoint(projection: Projection, stream: string, version = Number.MAX_SAFE_INTEGER): number {
    this.#file.resetReadTxn();
    return this.#latest(stream, viewName(projection), marker, version)?.key[3] ?? 0;
  }

  row(projection: Projection, stream: string, checkpoint: number, address: string): unknown {
    const view = viewName(projection);
    const found = this.#latest(stream, view, addressKey(address), checkpoint);
    if (!found) this.#requireCheckpoint(stream, view, checkpoint);
    return found?.value;
  }

  /** Adds checkpoints that follow `base`. Each commits with its rows. */
  save(projection: Projection, stream: string, base: number, checkpoints: readonly CheckpointRows[]): Promise<void> {
    return commit(this.#file, () => {
      if (base > 0) this.#requireCheckpoint(stream, viewName(projection), base);
      this.#put(projection, stream, checkpoints);
    });
  }

  /** Every saved checkpoint, oldest first, with its rows under their `addressKey`. */
  checkpoints(projection: Projection, stream: string): CheckpointRows[] {
    this.#file.resetReadTxn();
    const rowsAt = new Map<number, Map<string, unknown>>();
    for (const { key, value } of this.#rows.getRange(withPrefix(stream, viewName(projection)))) {
      const [, , address, version] = key;
      const rows = rowsAt.get(version) ?? new Map<string, unknown>();
      rowsAt.set(version, address === marker ? rows : rows.set(address, value));
    }
    return [...rowsAt].map(([version, rows]) => ({ version, rows })).sort((a, b) => a.version - b.version);
  }

  /** In one step, so that readers are never without a view. The projections' older versions go too. */
  replace(views: readonly FreshView[], bookmarks: Bookmarks = {}): Promise<void> {
    return commit(this.#file, () => {
      for (const { projection, stream, through, checkpoints } of views) {
        const range = { start: [stream, `${projection.name}@`], end: [stream, `${projection.name}@~`] };
        for (const key of [...this.#rows.getKeys(range)]) {
          if (key[1] !== viewName(projection) || key[3] <= through) this.#rows.removeSync(key);
        }
        this.#put(projection, stream, checkpoints);
      }
      this.#mark(bookmarks);
    });
  }

  /** Removes these streams' rows, of whatever projection. */
  drop(streams: readonly string[], bookmarks: Bookmarks): Promise<void> {
    return commit(this.#file, () => {
      for (const stream of streams) {
        for (const key of [...this.#rows.getKeys(withPrefix(stream))]) this.#rows.removeSync(key);
      }
      this.#mark(bookmarks);
    });
  }

  bookmark(name: string): string | undefined {
    this.#file.resetReadTxn();
    return this.#bookmarks.get(name);
  }

  saveBookmarks(bookmarks: Bookmarks): Promise<void> {
    return commit(this.#file, () => this.#mark(bookmarks));
  }

  close(): Promise<void> {
    return this.#file.close();
  }

  #mark(bookmarks: Bookmarks): void {
    for (const [name, place] of Object.entries(bookmarks)) {
      if (place === undefined) this.#bookmarks.removeSync(name);
      else this.#bookmarks.putSync(name, place);
    }
  }

  #put(projection: Projection, stream: string, checkpoints: readonly CheckpointRows[]): void {
    const view = viewName(projection);
    for (const { version, rows } of checkpoints) {
      for (const [address, row] of rows) this.#rows.putSync([stream, view, addressKey(address), version], row);
      this.#rows.putSync([stream, view, marker, version], true);
    }
  }

  #latest(stream: string, view: string, address: string, version: number) {
    const range = { start: [stream, view, address, version], end: [stream, view, address, 0], reverse: true, limit: 1 };
    for (const entry of this.#rows.getRange(range)) return entry;
    return undefined;
  }

  /** A view that has gone must not read as an empty one. */
  #requireCheckpoint(stream: string, view: string, version: number): void {
    if (this.#rows.doesExist([stream, view, marker, version])) return;
    throw new LorelogError("storage_damaged", `The view ${view} of ${stream} was removed while in use. Try again.`);
  }
}

export function viewName({ name, version }: Projection): string {
  return `${name}@${version}`;
}

export function addressKey(address: string): string {
  const text = keyText(address);
  return text.length <= longestAddress ? text : createHash("sha256").update(text).digest("base64");
}
