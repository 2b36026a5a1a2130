import { randomBytes } from "node:crypto";
import type { RootDatabase } from "lmdb";
import { Subject } from "rxjs";
import { decodeEvent, encodeEvent } from "./event-record.js";
import { checkLmdbFile } from "./lmdb-check.js";
import { commit, keyText, openLmdbFile, withPrefix } from "./lmdb-file.js";
import { aliasKeys, auditTables, formatVersion, type LogTables, openTables, requireFormat } from "./lmdb-tables.js";
import {
  type AppendOptions,
  aliasTaken,
  type Cursor,
  type EventLog,
  type FeedEvent,
  foreignCursor,
  missingEvent,
  type Receipt,
  type RecordedEvent,
  type StreamHead,
  type StreamQuery,
  type StreamWrite,
  type Tombstone,
  versionConflict,
} from "./log.js";
import type { Stream } from "./stream.js";

/** The log of one machine. Any number of processes may have it open. */
export class LmdbLog implements EventLog {
  readonly committed$ = new Subject<void>();
  /** File watching misses commits by other processes, so only polling finds those. */
  readonly pollMs = 50;
  readonly secret: Buffer;
  readonly path: string;
  readonly #file: RootDatabase;
  readonly #tables: LogTables;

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

  static async open(path: string): Promise<LmdbLog> {
    await checkLmdbFile(path, "Restore a backup.");
    const file = openLmdbFile(path);
    try {
      requireFormat(file, path);
      return new LmdbLog(path, file);
    } catch (error) {
      await file.close();
      throw error;
    }
  }

  private constructor(path: string, file: RootDatabase) {
    this.path = path;
    this.#file = file;
    this.#tables = openTables(file);
    this.secret = this.#tables.secrets.get("cursors") as Buffer;
  }

  async append(writes: readonly StreamWrite[], { time, idempotencyKey }: AppendOptions): Promise<number> {
    const { receipts } = this.#tables;
    const version = await commit(this.#file, () => {
      const key = idempotencyKey === undefined ? undefined : receiptKey(writes[0]?.stream.id ?? "", idempotencyKey);
      const earlier = key && receipts.get(key);
      if (earlier !== undefined) return earlier;
      const [first = 0] = writes.map((write) => this.#write(write, time));
      if (key) receipts.putSync(key, first);
      return first;
    });
    this.committed$.next();
    return version;
  }

  #write({ stream, expected, events, receipts }: StreamWrite, time: number): number {
    const tables = this.#tables;
    let version = tables.heads.get(stream.id) ?? 0;
    if (expected === "any" ? version === 0 : expected !== version) throw versionConflict(stream, expected, version);
    for (const { key, version } of receipts ?? []) tables.receipts.putSync(receiptKey(stream.id, key), version);
    if (events.length === 0) return version;
    if (version === 0) this.#register(stream);
    let position = tables.meta.get("position") ?? 0;
    for (const event of events) {
      const record = encodeEvent(stream.id, ++version, event.time ?? time, event);
      tables.events.putSync(++position, record, { append: true });
      tables.positions.putSync([stream.id, version], position);
    }
    tables.heads.putSync(stream.id, version);
    tables.meta.putSync("position", position);
    return version;
  }

  #register(stream: Stream): void {
    const { aliases, streams } = this.#tables;
    const keys = aliasKeys(stream);
    if (aliases.doesExist(keys[0])) throw aliasTaken(stream);
    for (const key of keys) aliases.putSync(key, stream.id);
    streams.putSync(stream.id, stream);
  }

  async recall(stream: string, idempotencyKey: string): Promise<number | undefined> {
    return this.#fresh().receipts.get(receiptKey(stream, idempotencyKey));
  }

  async receipts(stream: string): Promise<Receipt[]> {
    const entries = this.#fresh().receipts.getRange(withPrefix(stream));
    return [...entries.map(({ key, value }) => ({ key: JSON.parse(key[1]) as string, version: value }))];
  }

  inCommand<T>(_stream: string, command: () => Promise<T>): Promise<T> {
    return command();
  }

  async heads(streams: readonly string[]): Promise<number[]> {
    const { heads } = this.#fresh();
    return streams.map((stream) => heads.get(stream) ?? 0);
  }

  async read(stream: string, from: number, to: number): Promise<RecordedEvent[]> {
    this.#fresh();
    const events: RecordedEvent[] = [];
    for (let version = from; version <= to; version++) events.push(this.#event(stream, version));
    return events;
  }

  async pick(stream: string, versions: readonly number[]): Promise<RecordedEvent[]> {
    this.#fresh();
    return versions.map((version) => this.#event(stream, version));
  }

  #event(stream: string, version: number): RecordedEvent {
    const { positions, events, heads } = this.#tables;
    const position = positions.get([stream, version]);
    const record = position === undefined ? undefined : events.getBinaryFast(position);
    if (record === undefined) throw missingEvent(stream, version, heads.doesExist(stream));
    return decodeEvent(record, stream, version);
  }

  async stream(id: string): Promise<Stream | undefined> {
    return this.#fresh().streams.get(id);
  }

  async streams({ kind, owner, alias }: StreamQuery): Promise<Stream[]> {
    const { aliases, streams } = this.#fresh();
    const named = [alias, owner].flatMap((part) => (part === undefined ? [] : keyText(part)));
    const key = [kind, alias === undefined ? "owner" : "alias", ...named];
    const ids =
      named.length === 2 ? [aliases.get(key)] : [...aliases.getRange(withPrefix(...key)).map(({ value }) => value)];
    return ids.flatMap((id) => (id === undefined ? [] : (streams.get(id) ?? [])));
  }

  async inventory(owner?: string): Promise<StreamHead[]> {
    const { streams, heads } = this.#fresh();
    const found: StreamHead[] = [];
    for (const id of owner === undefined ? streams.getKeys() : this.#ownedBy(owner)) {
      found.push({ stream: streams.get(id) as Stream, version: heads.get(id) ?? 0 });
    }
    return found;
  }

  /** Steps from each kind in the index to the next, so it knows none by name. */
  #ownedBy(owner: string): string[] {
    const { aliases } = this.#tables;
    const ids: string[] = [];
    for (let [key] = aliases.getKeys({ limit: 1 }); key; ) {
      const kind = key[0] as string;
      for (const { value } of aliases.getRange(withPrefix(kind, "owner", keyText(owner)))) ids.push(value);
      [key] = aliases.getKeys({ start: withPrefix(kind).end, limit: 1 });
    }
    return ids.sort();
  }

  async feed(after: Cursor | undefined, limit: number): Promise<FeedEvent[]> {
    const records = this.#fresh().events.getRange({ start: positionOf(after) + 1, limit });
    return [
      ...records.map(({ key, value }) => Object.assign(decodeEvent(value, "the feed", key), { cursor: String(key) })),
    ];
  }

  async feedEnd(): Promise<Cursor> {
    return String(this.#fresh().meta.get("position") ?? 0);
  }

  async countAfter(cursor: Cursor | undefined): Promise<number> {
    return this.#fresh().events.getKeysCount({ start: positionOf(cursor) + 1 });
  }

  erase(tombstones: readonly Tombstone[]): Promise<void> {
    return commit(this.#file, () => {
      let [count = 0] = this.#tables.tombstones.getKeys({ reverse: true, limit: 1 });
      for (const tombstone of tombstones) {
        this.#remove(tombstone.stream);
        this.#tables.tombstones.putSync(++count, tombstone);
      }
    });
  }

  #remove(id: string): void {
    const { events, positions, heads, streams, aliases, receipts } = this.#tables;
    for (const { key, value } of [...positions.getRange(withPrefix(id))]) {
      events.removeSync(value);
      positions.removeSync(key);
    }
    for (const key of [...receipts.getKeys(withPrefix(id))]) receipts.removeSync(key);
    const stream = streams.get(id);
    for (const key of stream ? aliasKeys(stream) : []) aliases.removeSync(key);
    streams.removeSync(id);
    heads.removeSync(id);
  }

  async tombstones(skipped: number): Promise<Tombstone[]> {
    const entries = this.#fresh().tombstones.getRange({ start: skipped + 1 });
    return [...entries.map(({ value }) => value)];
  }

  async audit(): Promise<string[]> {
    return [...auditTables(this.#fresh())];
  }

  async close(): Promise<void> {
    this.committed$.complete();
    await this.#file.close();
  }

  /** Without this, reads go on in a snapshot from before another process's commit. */
  #fresh(): LogTables {
    this.#file.resetReadTxn();
    return this.#tables;
  }
}

function receiptKey(stream: string, idempotencyKey: string): [string, string] {
  return [stream, keyText(idempotencyKey)];
}

function positionOf(cursor: Cursor = "0"): number {
  if (!/^\d{1,15}$/.test(cursor)) throw foreignCursor(cursor);
  return Number(cursor);
}
