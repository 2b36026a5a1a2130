import { MomentaryCache } from "../domain/momentary-cache.js";
import { isLarge } from "../domain/sliced-json.js";
import { pause } from "../domain/time-slice.js";
import type { NewEvent } from "./catalogue.js";
import {
  type BaseReader,
  checkedJson,
  checkInSlices,
  encodeEvent,
  encodeInSlices,
  envelopeUnless,
  eventOf,
  fieldsInSlices,
  fieldsOf,
} from "./event-record.js";
import { lentValue, withPrefix } from "./lmdb-file.js";
import { type Head, type LogTables, positionsPerChunk } from "./lmdb-tables.js";
import { missingEvent, pageBytes, type RecordedEvent } from "./log.js";
import { schemaVersionOf } from "./upcast.js";

/** Events that are encoded and not yet written. */
export interface Staged {
  head: Head;
  records: Buffer[];
}

/** A start is held whole again after this many events, so that its successors' differences stay small. */
const baseLifetime = 256;
const longestSharedRead = 64;
const largestShared = 16 * 1024;

function chunkOf(version: number): number {
  return Math.floor((version - 1) / positionsPerChunk);
}

/** Finds, reads and writes the records of a stream's events. */
export class LmdbRecords {
  readonly #tables: LogTables;
  readonly #bases = new MomentaryCache<ReturnType<BaseReader>>(64);
  /** Each projection asks for the same few new events. */
  readonly #events = new MomentaryCache<RecordedEvent>(1024);

  constructor(tables: LogTables) {
    this.#tables = tables;
  }

  /** Neighbouring versions share one look-up of their positions. */
  page(stream: string, versions: readonly number[], types?: ReadonlySet<string>) {
    const events: RecordedEvent[] = [];
    let [chunkNumber, chunk, bytes] = [Number.NaN, [] as number[], 0];
    for (const version of versions) {
      const key = versions.length > longestSharedRead ? undefined : `${stream}@${version}`;
      const known = key && this.#events.peek(key);
      if (known) {
        events.push(known);
        continue;
      }
      if (chunkOf(version) !== chunkNumber)
        [chunkNumber, chunk] = [chunkOf(version), this.#chunk(stream, chunkOf(version))];
      const record = this.#record(stream, version, chunk);
      bytes += record.length;
      if (bytes > pageBytes && events.length > 0) break;
      const isShared = key && record.length <= largestShared;
      const unwanted = types && !isShared && envelopeUnless(types, record, stream, version);
      if (bytes > pageBytes) return this.#large(stream, version, chunk, unwanted || undefined);
      if (unwanted) checkedJson(record, stream, version);
      const event = unwanted || eventOf(fieldsOf(record, stream, version), this.#base);
      events.push(isShared ? this.#events.get(key, () => event) : event);
    }
    return events;
  }

  async #large(stream: string, version: number, chunk: number[], envelope?: RecordedEvent): Promise<RecordedEvent[]> {
    const lend = () => this.#record(stream, version, chunk);
    if (envelope) await checkInSlices(lend, stream, version);
    return [envelope ?? eventOf(await fieldsInSlices(lend, stream, version), this.#base)];
  }

  /** It writes nothing, so an event that cannot be encoded spoils no transaction. */
  stage(stream: string, { head, records }: Staged, event: NewEvent, time: number): void {
    const [version, baseVersion] = head;
    const isStart = event.type === "generation.started";
    const abridged = isStart && baseVersion > 0 && version - baseVersion < baseLifetime;
    let base: ReturnType<BaseReader> | undefined;
    if (abridged) {
      const staged = records[baseVersion - (version - records.length) - 1];
      base = staged ? fieldsOf(staged, stream, baseVersion) : this.#base(stream, baseVersion);
    }
    records.push(encodeEvent(stream, ++head[0], time, event, base));
    if (isStart && base?.[4] !== schemaVersionOf(event.type)) head[1] = head[0];
  }

  async stageInSlices(stream: string, staged: Staged, event: NewEvent, time: number): Promise<void> {
    await pause();
    if (event.type === "generation.started" || !isLarge(event)) this.stage(stream, staged, event, time);
    else staged.records.push(await encodeInSlices(stream, ++staged.head[0], time, event));
  }

  /** Gives the feed's new end. */
  write(stream: string, { head, records }: Staged, feedEnd: number): number {
    const { events, positions, heads } = this.#tables;
    const [version, baseVersion] = head;
    let open = head[2];
    for (const [index, record] of records.entries()) {
      events.putSync(feedEnd + index + 1, record, { append: true });
      if (open.push(feedEnd + index + 1) < positionsPerChunk) continue;
      positions.putSync([stream, chunkOf(version - records.length + index + 1)], open);
      open = [];
    }
    heads.putSync(stream, [version, baseVersion, open]);
    return feedEnd + records.length;
  }

  /** The stream's version when the feed ended at `position`; undefined if it was begun later. */
  versionAt(stream: string, position: number): number | undefined {
    const [latest = 0] = this.#tables.heads.get(stream) ?? [];
    for (let number = chunkOf(latest); number >= 0; number--) {
      const index = this.#chunk(stream, number).findLastIndex((own) => own <= position);
      if (index >= 0) return number * positionsPerChunk + index + 1;
    }
    return latest === 0 ? 0 : undefined;
  }

  remove(stream: string): void {
    const { events, positions, heads } = this.#tables;
    for (const { key, value } of [...positions.getRange(withPrefix(stream))]) {
      for (const position of value) events.removeSync(position);
      positions.removeSync(key);
    }
    for (const position of heads.get(stream)?.[2] ?? []) events.removeSync(position);
    heads.removeSync(stream);
    this.forget();
  }

  /** What a transaction that failed has read may never have been committed. */
  forget(): void {
    this.#bases.clear();
    this.#events.clear();
  }

  readonly #base: BaseReader = (stream, version) =>
    this.#bases.get(`${stream}@${version}`, () =>
      fieldsOf(this.#record(stream, version, this.#chunk(stream, chunkOf(version))), stream, version),
    );

  #chunk(stream: string, number: number): number[] {
    const [version = 0, , open = []] = this.#tables.heads.get(stream) ?? [];
    if (number === chunkOf(version + 1)) return open;
    return this.#tables.positions.get([stream, number]) ?? [];
  }

  /** It is lent until the next read. */
  #record(stream: string, version: number, chunk: readonly number[]): Buffer {
    const { events, heads } = this.#tables;
    const position = chunk[(version - 1) % positionsPerChunk];
    const record = position === undefined ? undefined : lentValue(events, position);
    if (record === undefined) throw missingEvent(stream, version, heads.doesExist(stream));
    return record;
  }
}
