import { randomBytes } from "node:crypto";
import type { Key } from "lmdb";
import { NEVER, Subject } from "rxjs";
import { isLarge } from "../domain/sliced-json.js";
import { sortInSlices } from "../domain/sliced-lists.js";
import { pause } from "../domain/time-slice.js";
import { requireValidEvents, requireValidInSlices } from "./event-check.js";
import { damagedRecord, headerOf } from "./event-record.js";
import { LmdbAppender } from "./lmdb-appender.js";
import { commit, keyText, lentValue, openLmdbFile, withPrefix } from "./lmdb-file.js";
import { keyPrefixOf, ownedIds, pageOfIds } from "./lmdb-names.js";
import { ownersPositions } from "./lmdb-owner-feed.js";
import { LmdbRecords } from "./lmdb-records.js";
import { aliasKeys, auditTables, formatVersion, type LogTables, logLayout, openTables } from "./lmdb-tables.js";
import {
  type AppendOptions,
  type Cursor,
  type EventLog,
  type FeedEntry,
  foreignCursor,
  pickInPages,
  type Receipt,
  type RecordedEvent,
  type StreamHead,
  type StreamQuery,
  type StreamWrite,
  type Tombstone,
  versionsFrom,
} from "./log.js";
import type { Presence } from "./presence.js";
import { ReplaceableFile } from "./replaceable-file.js";
import type { Stream } from "./stream.js";

const keysPerStep = 128;

/** The log of one machine. Any number of processes may have it open. */
export class LmdbLog implements EventLog {
  readonly appended$ = new Subject<readonly Stream[]>();
  readonly committed$ = NEVER;
  /** File watching misses commits by other processes, so only polling finds those. */
  readonly pollMs = 50;
  readonly secret: Buffer;
  readonly #file: ReplaceableFile<LogTables>;
  readonly #tables: LogTables;
  readonly #records: LmdbRecords;
  readonly #appender: LmdbAppender;
  /** The names that were looked up in the snapshot that is being read. Every command asks for the same few. */
  readonly #named = new Map<string, Stream[]>();
  /** `due`: a call has begun. `held`: its reads share a snapshot. Otherwise each read takes its own. */
  #snapshot: "due" | "held" | undefined;

  static async create(path: string): Promise<void> {
    const file = openLmdbFile(path);
    try {
      const { meta, secrets } = openTables(file);
      await commit(file, () => {
        meta.putSync("format", formatVersion);
        secrets.putSync("cursors", randomBytes(16));
      });
    } finally {
      await file.close();
    }
  }

  /** A data directory's own log needs its `presence`, to follow a compaction. */
  static async open(path: string, presence?: Presence): Promise<LmdbLog> {
    return new LmdbLog(new ReplaceableFile(path, logLayout, presence));
  }

  private constructor(file: ReplaceableFile<LogTables>) {
    this.#file = file;
    this.#tables = file.tables;
    this.#records = new LmdbRecords(this.#tables);
    this.#appender = new LmdbAppender(file, this.#records);
    this.secret = this.#tables.secrets.get("cursors") as Buffer;
  }

  async append(writes: readonly StreamWrite[], options: AppendOptions): Promise<number> {
    const large = isLarge(writes);
    if (large) await requireValidInSlices(writes);
    else requireValidEvents(writes);
    const version = await this.#appender.append(writes, options, large);
    this.appended$.next(writes.map(({ stream }) => stream));
    return version;
  }

  async recall(stream: string, idempotencyKey: string): Promise<Receipt | undefined> {
    const { receipts } = this.#fresh();
    const version = receipts.get([stream, keyText(idempotencyKey)]);
    if (version !== undefined) return { key: idempotencyKey, version };
    // Without its closing quote, the text is the start of every longer key.
    const start = keyText(`${idempotencyKey}\n`).slice(0, -1);
    const [entry] = receipts.getRange({ start: [stream, start], end: [stream, `${start}~`], limit: 1 });
    return entry && receiptOf(entry);
  }

  async receipts(stream: string): Promise<Receipt[]> {
    return [...this.#fresh().receipts.getRange(withPrefix(stream)).map(receiptOf)];
  }

  inCommand<T>(_stream: string, command: () => Promise<T>): Promise<T> {
    return command();
  }

  async heads(streams: readonly string[]): Promise<number[]> {
    const { heads } = this.#fresh();
    return streams.map((stream) => heads.get(stream)?.[0] ?? 0);
  }

  latestHead(stream: string): Promise<number> {
    if (this.#snapshot) this.#snapshot = "due";
    return this.heads([stream]).then(([head = 0]) => head);
  }

  read(stream: string, from: number, to: number): Promise<RecordedEvent[]> {
    return this.pick(stream, versionsFrom(from, to));
  }

  pick(stream: string, versions: readonly number[]): Promise<RecordedEvent[]> {
    return pickInPages(this, stream, versions);
  }

  async page(stream: string, versions: readonly number[], types?: ReadonlySet<string>): Promise<RecordedEvent[]> {
    this.#fresh();
    return this.#records.page(stream, versions, types);
  }

  async stream(id: string): Promise<Stream | undefined> {
    return this.#fresh().streams.get(id);
  }

  async streams(query: StreamQuery): Promise<Stream[]> {
    const { aliases } = this.#fresh();
    const { kind, owner, alias, after, limit } = query;
    if (after !== undefined || limit !== undefined) return this.#streamsOf(pageOfIds(aliases, query));
    if (owner === undefined || alias === undefined) return this.#allUnder(keyPrefixOf(query));
    const name = `${kind}\n${owner.length}\n${owner}${alias}`;
    const found = this.#named.get(name) ?? this.#streamsOf([aliases.get(keyPrefixOf(query)) ?? []].flat());
    this.#named.set(name, found);
    return [...found];
  }

  #streamsOf(ids: readonly string[]): Stream[] {
    return ids.flatMap((id) => this.#tables.streams.get(id) ?? []);
  }

  async #allUnder(prefix: Key[]): Promise<Stream[]> {
    const found: Stream[] = [];
    const range = { ...withPrefix(...prefix), limit: keysPerStep };
    await this.#walk<Key>(
      ({ aliases }, start) => [...aliases.getRange(start ? { ...range, start, exclusiveStart: true } : range)],
      (id) => found.push(...this.#streamsOf([id])),
    );
    return found;
  }

  /** What is appended while it pauses is left out, so the heads are those of one moment. */
  async inventory(owner?: string): Promise<StreamHead[]> {
    const end = this.#fresh().meta.get("position") ?? 0;
    const found: StreamHead[] = [];
    const add = (id: string) => {
      const [stream, version] = [this.#tables.streams.get(id), this.#records.versionAt(id, end)];
      if (stream && version !== undefined) found.push({ stream, version });
    };
    if (owner !== undefined) {
      await this.#walk<Key[]>(({ aliases }, after) => ownedIds(aliases, owner, after, keysPerStep), add);
      return sortInSlices(found, (a, b) => (a.stream.id < b.stream.id ? -1 : 1));
    }
    const idsAfter = ({ streams }: LogTables, start?: string) =>
      streams.getKeys({ start, exclusiveStart: true, limit: keysPerStep }).map((id) => ({ key: id, value: id }));
    await this.#walk<string>((tables, after) => [...idsAfter(tables, after)], add);
    return found;
  }

  /** Visits the ids of one page of an index after another, and pauses between them. */
  async #walk<K>(pageAfter: (tables: LogTables, key?: K) => { key: K; value: string }[], visit: (id: string) => void) {
    for (let page = pageAfter(this.#tables); ; page = pageAfter(this.#fresh(), page.at(-1)?.key)) {
      for (const { value } of page) visit(value);
      if (page.length < keysPerStep) return;
      await pause();
    }
  }

  async feed(after: Cursor | undefined, limit: number): Promise<FeedEntry[]> {
    return this.#entries([...this.#fresh().events.getKeys({ start: positionOf(after) + 1, limit })]);
  }

  async ownersFeed(owners: readonly string[], after: Cursor, limit: number): Promise<FeedEntry[]> {
    for (let attempt = 1; ; attempt++) {
      const positions = await ownersPositions(() => this.#fresh(), owners, positionOf(after), limit);
      const { events } = this.#fresh();
      // A page that an erasure has shortened meanwhile would pass for the last.
      const erased = positions.some((position) => !events.doesExist(position));
      if (!erased) return this.#entries(positions);
      if (attempt === 8) throw damagedRecord("the feed", positionOf(after) + 1);
    }
  }

  #entries(positions: readonly number[]): FeedEntry[] {
    const { events, streams } = this.#tables;
    const known = new Map<string, Stream>();
    return positions.map((position) => {
      const record = lentValue(events, position) as Buffer;
      const [{ stream: id, version, type }, bytes] = [headerOf(record, position), record.length];
      const stream = known.get(id) ?? streams.get(id);
      if (!stream) throw damagedRecord("the feed", position);
      known.set(id, stream);
      return { stream, version, type, cursor: String(position), bytes };
    });
  }

  isAfter(cursor: Cursor, other: Cursor | undefined): boolean {
    return Number(cursor) > Number(other ?? 0);
  }

  async feedEnd(): Promise<Cursor> {
    return String(this.#fresh().meta.get("position") ?? 0);
  }

  async countAfter(cursor: Cursor | undefined): Promise<number> {
    return this.#fresh().events.getKeysCount({ start: positionOf(cursor) + 1 });
  }

  erase(tombstones: readonly Tombstone[]): Promise<void> {
    return this.#file.commit(() => {
      let [count = 0] = this.#tables.tombstones.getKeys({ reverse: true, limit: 1 });
      for (const tombstone of tombstones) {
        this.#remove(tombstone.stream);
        this.#tables.tombstones.putSync(++count, tombstone);
      }
    });
  }

  #remove(id: string): void {
    const { streams, aliases, receipts } = this.#tables;
    this.#records.remove(id);
    for (const key of [...receipts.getKeys(withPrefix(id))]) receipts.removeSync(key);
    const stream = streams.get(id);
    for (const key of stream ? aliasKeys(stream) : []) aliases.removeSync(key);
    streams.removeSync(id);
  }

  async tombstones(skipped: number): Promise<Tombstone[]> {
    const entries = this.#fresh().tombstones.getRange({ start: skipped + 1 });
    return [...entries.map(({ value }) => value)];
  }

  async audit(): Promise<string[]> {
    return [...auditTables(this.#fresh())];
  }

  async close(): Promise<void> {
    this.appended$.complete();
    await this.#file.close();
  }

  beginCall(): void {
    if (!this.#snapshot) process.nextTick(() => (this.#snapshot = undefined));
    this.#snapshot = "due";
  }

  /** Without this, reads go on in a snapshot from before another process's commit. */
  #fresh(): LogTables {
    if (this.#snapshot === "held") return this.#tables;
    if (this.#snapshot) this.#snapshot = "held";
    const { meta } = this.#file.refresh();
    if ((meta.get("position") ?? 0) < this.#appender.acknowledged) this.#file.recover();
    if (this.#named.size > 0) this.#named.clear();
    return this.#tables;
  }
}

function receiptOf({ key, value }: { key: [string, string]; value: number }): Receipt {
  return { key: JSON.parse(key[1]), version: value };
}

function positionOf(cursor: Cursor = "0"): number {
  if (!/^\d{1,15}$/.test(cursor)) throw foreignCursor(cursor);
  return Number(cursor);
}
