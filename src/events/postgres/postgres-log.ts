import { type Observable, Subject } from "rxjs";
import { forgetStreams } from "../../domain/cache.js";
import { isLarge } from "../../domain/sliced-json.js";
import { mapInSlices } from "../../domain/sliced-lists.js";
import type { Channel } from "../channel.js";
import { requireValidEvents, requireValidInSlices } from "../event-check.js";
import {
  type AppendOptions,
  type Cursor,
  type EventLog,
  type FeedEntry,
  foreignCursor,
  missingEvent,
  pageBytes,
  pickInPages,
  type Receipt,
  type RecordedEvent,
  type StreamHead,
  type StreamQuery,
  type StreamWrite,
  type Tombstone,
  versionsFrom,
} from "../log.js";
import type { Stream } from "../stream.js";
import { appendFault, appendQuery } from "./append-query.js";
import { CommitHints } from "./commit-hints.js";
import { Database, type Statement } from "./database.js";
import { type EventRow, envelopeOf, eventInSlices, eventOf, nameFrom, storedName } from "./event-row.js";
import { RecentEvents } from "./recent-events.js";
import { type Meta, prepareSchema } from "./schema.js";
import { SessionPresence } from "./session-presence.js";
import { statements, streamsBy } from "./statements.js";
import { headOf, StreamLookup, type StreamRow } from "./stream-lookup.js";

/** The log of any number of machines. PostgreSQL does all the coordinating. */
export class PostgresLog implements EventLog {
  /** Random, and made with the schema. */
  readonly id: string;
  readonly secret: Buffer;
  readonly appended$ = new Subject<readonly Stream[]>();
  readonly committed$: Observable<unknown>;
  readonly channel: Channel;
  readonly pollMs = 500;
  readonly feedStalls = true;
  readonly presence: SessionPresence;
  readonly #database: Database;
  readonly #hints: CommitHints;
  readonly #lookup: StreamLookup;
  readonly #recent: RecentEvents;
  #findingEnd: Promise<unknown> | undefined;

  /** With `recentBytes: 0`, every read goes to the database. */
  static async open(url: string, { recentBytes }: { recentBytes?: number } = {}): Promise<PostgresLog> {
    const database = new Database(url);
    try {
      return new PostgresLog(database, await prepareSchema(database), new RecentEvents(recentBytes !== 0));
    } catch (error) {
      await database.close();
      throw error;
    }
  }

  private constructor(database: Database, { id, secret }: Meta, recent: RecentEvents) {
    this.id = id;
    this.secret = secret;
    this.#database = database;
    this.#recent = recent;
    this.#hints = new CommitHints(database, this.appended$);
    this.presence = new SessionPresence(database);
    this.#lookup = new StreamLookup(database);
    this.committed$ = this.#hints.committed$;
    this.channel = this.#hints.messages;
  }

  async append(writes: readonly StreamWrite[], options: AppendOptions): Promise<number> {
    if (isLarge(writes)) await requireValidInSlices(writes);
    else requireValidEvents(writes);
    // Whoever asked for the feed's end before this call must find these events behind it.
    await this.#findingEnd;
    this.#lookup.endCommand();
    const { statement, values, rows } = appendQuery(writes, options);
    const [answer] = await this.#database.query<{ version: number }>(statement, values).catch((error: unknown) => {
      throw appendFault(error, writes);
    });
    this.#recent.add(rows.filter(({ version }) => version > 0));
    this.appended$.next(writes.map(({ stream }) => stream));
    return answer?.version ?? 0;
  }

  async recall(stream: string, idempotencyKey: string): Promise<Receipt | undefined> {
    const keys = [idempotencyKey, `${idempotencyKey}\n`].map(storedName);
    const [receipt] = await this.#database.query<Receipt>(statements.recall, [stream, ...keys]);
    return receipt && { key: nameFrom(receipt.key), version: receipt.version };
  }

  async receipts(stream: string): Promise<Receipt[]> {
    const rows = await this.#database.query<Receipt>(statements.receipts, [stream]);
    return rows.map(({ key, version }) => ({ key: nameFrom(key), version }));
  }

  inCommand<T>(stream: string, command: () => Promise<T>): Promise<T> {
    return this.#lookup.inCommand(stream, command);
  }

  async heads(streams: readonly string[]): Promise<number[]> {
    return (await this.#lookup.find(streams)).map((head) => head?.version ?? 0);
  }

  async latestHead(stream: string): Promise<number> {
    this.#lookup.endCommand();
    return (await this.heads([stream]))[0] ?? 0;
  }

  read(stream: string, from: number, to: number): Promise<RecordedEvent[]> {
    return this.pick(stream, versionsFrom(from, to));
  }

  pick(stream: string, versions: readonly number[]): Promise<RecordedEvent[]> {
    return pickInPages(this, stream, versions);
  }

  async page(stream: string, versions: readonly number[], types?: ReadonlySet<string>): Promise<RecordedEvent[]> {
    const events: RecordedEvent[] = [];
    let fetched: Map<number, EventRow> | undefined;
    let bytes = 0;
    for (const [index, version] of versions.entries()) {
      let row = fetched?.get(version) ?? this.#recent.get(stream, version);
      if (!row && fetched) break;
      if (!row) {
        fetched = await this.#fetch(stream, versions.slice(index));
        row = fetched.get(version) as EventRow;
      }
      bytes += row.data.length;
      if (bytes > pageBytes && events.length > 0) break;
      const wanted = types?.has(row.type) ?? true;
      events.push(!wanted ? envelopeOf(row) : bytes > pageBytes ? await eventInSlices(row) : eventOf(row));
    }
    return events;
  }

  /** The first of these versions, and those that a page may need beside it. */
  async #fetch(stream: string, versions: readonly number[]): Promise<Map<number, EventRow>> {
    const missing = versions.filter((version) => !this.#recent.get(stream, version));
    const rows = await this.#database.query<EventRow>(statements.page, [stream, missing, pageBytes]);
    this.#recent.add(rows);
    const [first = 0] = missing;
    if (rows.some(({ version }) => version === first)) return new Map(rows.map((row) => [row.version, row]));
    this.#lookup.endCommand();
    throw missingEvent(stream, first, (await this.stream(stream)) !== undefined);
  }

  async stream(id: string): Promise<Stream | undefined> {
    return (await this.#lookup.find([id]))[0]?.stream;
  }

  async streams(query: StreamQuery): Promise<Stream[]> {
    const { kind, owner, alias, after, limit } = query;
    const exact = owner !== undefined && alias !== undefined && !after && limit !== 0;
    const heads = await (exact ? this.#lookup.find([{ kind, owner, alias }]) : this.#list("owner, kind, alias", query));
    return heads.flatMap((head) => head?.stream ?? []);
  }

  inventory(owner?: string): Promise<StreamHead[]> {
    return this.#list("id", { owner });
  }

  async #list(order: Parameters<typeof streamsBy>[0], query: Partial<StreamQuery>): Promise<StreamHead[]> {
    const { kind, owner, alias, after, limit = null } = query;
    const names = [kind, owner, alias, after?.owner, after?.alias];
    const values = [...names.map((name) => (name === undefined ? null : storedName(name))), limit];
    return mapInSlices(await this.#database.query<StreamRow>(streamsBy(order), values), headOf);
  }

  /** An event appears once every transaction that began before it has ended. */
  async feed(after: Cursor | undefined, limit: number): Promise<FeedEntry[]> {
    return this.#entries(statements.feed, [...placeOf(after), limit]);
  }

  ownersFeed(owners: readonly string[], after: Cursor, limit: number): Promise<FeedEntry[]> {
    return this.#entries(statements.ownersFeed, [...placeOf(after), limit, owners.map(storedName)]);
  }

  async #entries(statement: Statement, values: unknown[]): Promise<FeedEntry[]> {
    type Row = StreamRow & Omit<FeedEntry, "stream">;
    const rows = await this.#database.query<Row>(statement, values);
    this.#hints.listen();
    return rows.map((row) => ({ ...headOf(row), type: row.type, cursor: row.cursor, bytes: row.bytes }));
  }

  isAfter(cursor: Cursor, other: Cursor | undefined): boolean {
    const [place = 0n, position = 0n] = placeOf(cursor).map(BigInt);
    const [otherPlace = 0n, otherPosition = 0n] = placeOf(other).map(BigInt);
    return place === otherPlace ? position > otherPosition : place > otherPlace;
  }

  async feedEnd(): Promise<Cursor> {
    const finding = this.#database.query<{ cursor: Cursor }>(statements.feedEnd);
    this.#findingEnd = Promise.allSettled([this.#findingEnd, finding]).then(() => undefined);
    return (await finding)[0]?.cursor as Cursor;
  }

  async countAfter(cursor: Cursor | undefined): Promise<number> {
    return (await this.#database.query<{ count: number }>(statements.countAfter, placeOf(cursor)))[0]?.count ?? 0;
  }

  async erase(tombstones: readonly Tombstone[]): Promise<void> {
    await this.#database.query(statements.erase, [
      tombstones.map(({ stream }) => stream),
      tombstones.map(({ time }) => time),
    ]);
    this.#forget(tombstones);
  }

  async tombstones(skipped: number): Promise<Tombstone[]> {
    const tombstones = await this.#database.query<Tombstone>(statements.tombstones, [skipped]);
    if (tombstones.length > 0) this.#forget(tombstones);
    return tombstones;
  }

  async audit(): Promise<string[]> {
    const rows = await this.#database.query<{ id: string; version: number; count: number }>(statements.audit);
    return rows.map(({ id, version, count }) => `The stream ${id} is at version ${version}, but has ${count} events.`);
  }

  async close(): Promise<void> {
    this.appended$.complete();
    this.#recent.clear();
    await Promise.all([this.#hints.close(), this.presence.close(), this.#database.close()]);
  }

  #forget(tombstones: readonly Tombstone[]): void {
    forgetStreams(tombstones.map(({ stream }) => stream));
    this.#lookup.forget();
  }
}

function placeOf(cursor: Cursor = "0-0"): string[] {
  if (!/^\d{1,18}-\d{1,18}$/.test(cursor)) throw foreignCursor(cursor);
  return cursor.split("-");
}
