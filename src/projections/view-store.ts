import { createHash } from "node:crypto";
import type { Database, RootDatabase } from "lmdb";
import { LorelogError } from "../domain/errors.js";
import { commit, keyText, openLmdbFile } from "../events/lmdb-file.js";
import type { Cursor } from "../events/log.js";
import type { Projection } from "./projection.js";

/** The rows that changed since the checkpoint before. */
export interface CheckpointRows {
  version: number;
  rows: ReadonlyMap<string, unknown>;
}

type RowKey = [stream: string, view: string, address: string, version: number];

/** The address under which a checkpoint marks itself complete. */
const marker = "";
const longestAddress = 256;

/**
 * Saved views. A row is stored under the version at which it held, and never changes. So all processes write the
 * same rows, a reader is never disturbed by a writer, and the past stays readable.
 */
export class ViewStore {
  readonly #file: RootDatabase;
  readonly #rows: Database<unknown, RowKey>;
  readonly #cursors: Database<Cursor, string>;

  constructor(path: string) {
    this.#file = openLmdbFile(path);
    this.#rows = this.#file.openDB({ name: "rows", encoding: "json" });
    this.#cursors = this.#file.openDB({ name: "cursors", encoding: "string" });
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

  /** Swaps the checkpoints up to version `through`, and those of the projection's older versions, in one step. */
  replace(
    projection: Projection,
    stream: string,
    through: number,
    checkpoints: readonly CheckpointRows[],
  ): Promise<void> {
    return commit(this.#file, () => {
      const start = [stream, `${projection.name}@`] as unknown as RowKey;
      const end = [stream, `${projection.name}@~`] as unknown as RowKey;
      for (const key of [...this.#rows.getKeys({ start, end })]) {
        if (key[1] !== viewName(projection) || key[3] <= through) this.#rows.removeSync(key);
      }
      this.#put(projection, stream, checkpoints);
    });
  }

  cursor(name: string): Cursor | undefined {
    return this.#cursors.get(name);
  }

  saveCursor(name: string, cursor: Cursor): Promise<void> {
    return commit(this.#file, () => this.#cursors.putSync(name, cursor));
  }

  close(): Promise<void> {
    return this.#file.close();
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

function viewName({ name, version }: Projection): string {
  return `${name}@${version}`;
}

function addressKey(address: string): string {
  const text = keyText(address);
  return text.length <= longestAddress ? text : createHash("sha256").update(text).digest("base64");
}
