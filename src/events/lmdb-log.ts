import type { Database, Key, RootDatabase } from "lmdb";
import { Subject } from "rxjs";
import { LorelogError } from "../domain/errors.js";
import { decodeEvent, encodeEvent } from "./event-record.js";
import { commit, keyText, openLmdbFile } from "./lmdb-file.js";
import type { AppendOptions, Cursor, EventLog, FeedEvent, RecordedEvent, StreamQuery, StreamWrite } from "./log.js";
import { versionConflict } from "./log.js";
import type { Stream } from "./stream.js";

export const formatVersion = 1;

/** Sorts behind every string and number in an LMDB key. */
const keyEnd = Buffer.from([255]);

/** The log of one machine. Any number of processes may have it open. */
export class LmdbLog implements EventLog {
  readonly committed$ = new Subject<void>();
  readonly #file: RootDatabase;
  readonly #meta: Database<number, "format" | "position">;
  /** By position in the feed. Appending at one end keeps its pages full. */
  readonly #events: Database<Buffer, number>;
  readonly #positions: Database<number, [stream: string, version: number]>;
  readonly #heads: Database<number, string>;
  readonly #streams: Database<Stream, string>;
  /** Each stream's id under both `[kind, "owner", owner, alias]` and `[kind, "alias", alias, owner]`. */
  readonly #aliases: Database<string, Key[]>;
  readonly #idempotencyKeys: Database<number, [stream: string, key: string]>;

  static async open(path: string): Promise<LmdbLog> {
    const file = openLmdbFile(path);
    try {
      const meta = file.openDB<number, "format" | "position">({ name: "meta" });
      const format = meta.get("format");
      if (format === undefined) await commit(file, () => meta.putSync("format", formatVersion));
      else if (format > formatVersion) {
        throw new LorelogError(
          "unsupported_format",
          `${path} has format ${format}, and this lorelog reads up to ${formatVersion}. Upgrade lorelog.`,
        );
      }
      return new LmdbLog(file, meta);
    } catch (error) {
      await file.close();
      throw error;
    }
  }

  private constructor(file: RootDatabase, meta: Database<number, "format" | "position">) {
    this.#file = file;
    this.#meta = meta;
    this.#events = file.openDB({ name: "events", encoding: "binary" });
    this.#positions = file.openDB({ name: "positions" });
    this.#heads = file.openDB({ name: "heads" });
    this.#streams = file.openDB({ name: "streams", encoding: "json" });
    this.#aliases = file.openDB({ name: "aliases", encoding: "string" });
    this.#idempotencyKeys = file.openDB({ name: "idempotency-keys" });
  }

  async append(writes: readonly StreamWrite[], { time, idempotencyKey }: AppendOptions): Promise<number> {
    const version = await commit(this.#file, () => {
      const key = idempotencyKey === undefined ? undefined : receiptKey(writes[0]?.stream.id ?? "", idempotencyKey);
      const earlier = key && this.#idempotencyKeys.get(key);
      if (earlier !== undefined) return earlier;
      const [first = 0] = writes.map((write) => this.#write(write, time));
      if (key) this.#idempotencyKeys.putSync(key, first);
      return first;
    });
    this.committed$.next();
    return version;
  }

  #write({ stream, expected, events }: StreamWrite, time: number): number {
    let version = this.#heads.get(stream.id) ?? 0;
    if (expected === "any" ? version === 0 : expected !== version) throw versionConflict(stream, expected, version);
    if (events.length === 0) return version;
    if (version === 0) this.#register(stream);
    let position = this.#meta.get("position") ?? 0;
    for (const event of events) {
      const record = encodeEvent(stream.id, ++version, event.time ?? time, event);
      this.#events.putSync(++position, record, { append: true });
      this.#positions.putSync([stream.id, version], position);
    }
    this.#heads.putSync(stream.id, version);
    this.#meta.putSync("position", position);
    return version;
  }

  #register(stream: Stream): void {
    const [owner, alias] = [keyText(stream.owner), keyText(stream.alias)];
    if (this.#aliases.doesExist([stream.kind, "owner", owner, alias])) {
      throw new LorelogError(
        "id_conflict",
        `The ${stream.kind} "${stream.alias}" already exists. Use it, or choose another id.`,
      );
    }
    this.#aliases.putSync([stream.kind, "owner", owner, alias], stream.id);
    this.#aliases.putSync([stream.kind, "alias", alias, owner], stream.id);
    this.#streams.putSync(stream.id, stream);
  }

  async recall(stream: string, idempotencyKey: string): Promise<number | undefined> {
    this.#refresh();
    return this.#idempotencyKeys.get(receiptKey(stream, idempotencyKey));
  }

  async heads(streams: readonly string[]): Promise<number[]> {
    this.#refresh();
    return streams.map((stream) => this.#heads.get(stream) ?? 0);
  }

  async read(stream: string, from: number, to: number): Promise<RecordedEvent[]> {
    this.#refresh();
    const events: RecordedEvent[] = [];
    for (let version = from; version <= to; version++) events.push(this.#event(stream, version));
    return events;
  }

  async pick(stream: string, versions: readonly number[]): Promise<RecordedEvent[]> {
    this.#refresh();
    return versions.map((version) => this.#event(stream, version));
  }

  #event(stream: string, version: number): RecordedEvent {
    const position = this.#positions.get([stream, version]);
    const record = position === undefined ? undefined : this.#events.getBinaryFast(position);
    if (position === undefined || record === undefined) {
      throw new LorelogError("storage_damaged", `Event ${version} of ${stream} is not in the log. Restore a backup.`);
    }
    return decodeEvent(record, position);
  }

  async stream(id: string): Promise<Stream | undefined> {
    this.#refresh();
    return this.#streams.get(id);
  }

  async streams({ kind, owner, alias }: StreamQuery): Promise<Stream[]> {
    this.#refresh();
    const by = alias === undefined ? "owner" : "alias";
    const start = [kind, by, ...[alias, owner].flatMap((part) => (part === undefined ? [] : keyText(part)))];
    const ids = [...this.#aliases.getRange({ start, end: [...start, keyEnd] })];
    return ids.flatMap(({ value }) => this.#streams.get(value) ?? []);
  }

  async feed(after: Cursor | undefined, limit: number): Promise<FeedEvent[]> {
    if (after !== undefined && !/^\d{1,15}$/.test(after)) {
      throw new LorelogError("invalid_argument", `"${after}" is not a cursor of this log. Pass an event's cursor.`);
    }
    this.#refresh();
    const records = this.#events.getRange({ start: Number(after ?? 0) + 1, limit });
    return [...records.map(({ key, value }) => Object.assign(decodeEvent(value, key), { cursor: String(key) }))];
  }

  async feedEnd(): Promise<Cursor> {
    this.#refresh();
    return String(this.#meta.get("position") ?? 0);
  }

  async close(): Promise<void> {
    this.committed$.complete();
    await this.#file.close();
  }

  /** Without this, reads go on in a snapshot from before another process's commit. */
  #refresh(): void {
    this.#file.resetReadTxn();
  }
}

function receiptKey(stream: string, idempotencyKey: string): [string, string] {
  return [stream, keyText(idempotencyKey)];
}
