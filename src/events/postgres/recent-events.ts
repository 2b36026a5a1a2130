import { LRUCache } from "lru-cache";
import type { EventRow } from "./event-row.js";

const rowOverhead = 300;

/** Events never change, so those that a node has just written or read need not be fetched for each projection. */
export class RecentEvents {
  readonly #rows: LRUCache<string, EventRow> | undefined;

  constructor(bytes: number) {
    const sizeCalculation = ({ data }: EventRow) => data.length + rowOverhead;
    this.#rows =
      bytes > 0 ? new LRUCache({ maxSize: bytes, maxEntrySize: Math.ceil(bytes / 32), sizeCalculation }) : undefined;
  }

  get(stream: string, version: number): EventRow | undefined {
    return this.#rows?.get(`${stream}@${version}`);
  }

  add(rows: readonly EventRow[]): void {
    for (const row of rows) this.#rows?.set(`${row.stream}@${row.version}`, row);
  }

  clear(): void {
    this.#rows?.clear();
  }
}
