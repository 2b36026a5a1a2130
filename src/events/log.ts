import type { Observable } from "rxjs";
import { hasCode, LorelogError } from "../domain/errors.js";
import { pause } from "../domain/time-slice.js";
import type { EventType, NewEvent } from "./catalogue.js";
import type { Channel } from "./channel.js";
import { kindOfStream, type Stream, type StreamKind } from "./stream.js";

export type RecordedEvent<Type extends EventType = EventType> = Extract<NewEvent, { type: Type }> & {
  readonly stream: string;
  /** 1, 2, 3... within its stream. */
  readonly version: number;
  /** Milliseconds since 1970. */
  readonly time: number;
};

/** A place in the feed of all events. Only the log that made it can read it. */
export type Cursor = string;

/** An event's envelope: enough to decide who wants it, without decoding its data. */
export interface FeedEntry {
  readonly stream: Stream;
  readonly version: number;
  readonly type: EventType;
  readonly cursor: Cursor;
  /** The size of the stored event. */
  readonly bytes: number;
}

export interface StreamWrite {
  stream: Stream;
  /** The stream's version before these events. 0 creates the stream, and claims its alias. */
  expected: number | "any";
  /** A copied event keeps its `time`. */
  events: readonly (NewEvent & { time?: number })[];
  /** Stored with the events. A key that is there already is left as it is. */
  receipts?: readonly Receipt[];
}

/** Shows that a command was carried out, and the version that it led to. */
export interface Receipt {
  /** The idempotency key. A line break and a digest of the request follow it, except in the oldest stores. */
  key: string;
  version: number;
}

export interface StreamHead {
  stream: Stream;
  version: number;
}

/** All that is left of an erased stream: its internal id, which says nothing of what it held or whose it was. */
export interface Tombstone {
  stream: string;
  time: number;
}

export interface AppendOptions {
  time: number;
}

export interface StreamQuery {
  kind: StreamKind;
  owner?: string;
  alias?: string;
  /** With either of these, the streams come by owner and then by alias, and cost what the page costs. */
  after?: { owner: string; alias: string };
  limit?: number;
}

/** The only truth. Every read sees all that was acknowledged before it began, by any process. */
export interface EventLog {
  /** The streams that this opener has just appended to. */
  readonly appended$: Observable<readonly Stream[]>;
  /** Emits when another opener may have added events. It is a hint: readers poll as well. */
  readonly committed$: Observable<unknown>;
  /** How long a follower waits for a hint before it looks for itself. */
  readonly pollMs: number;
  /** The feed can stay behind what a stream's own head shows, for as long as another writer takes. */
  readonly feedStalls?: boolean;
  /** Only a log that several machines share has one. */
  readonly channel?: Channel;
  /** 16 random bytes that were made with the log, and that seal its cursors. */
  readonly secret: Buffer;

  /**
   * All or nothing; resolves with the first stream's new version once it is on disk.
   * Rejects with `version_conflict`, or with `id_conflict` when a new stream's alias is taken.
   * An event that fails its schema is an `invalid_argument`.
   */
  append(writes: readonly StreamWrite[], options: AppendOptions): Promise<number>;
  /** The receipt of this idempotency key, whatever request it was for. */
  recall(stream: string, idempotencyKey: string): Promise<Receipt | undefined>;
  receipts(stream: string): Promise<Receipt[]>;

  /** Marks the start of a public call. Until the program next waits, reads may all be given one moment after this. */
  beginCall?(): void;
  /** Until it appends, the command may be given heads and names as they were at any moment since it began. */
  inCommand<T>(stream: string, command: () => Promise<T>): Promise<T>;
  /** Each stream's latest version; 0 when there is no such stream. */
  heads(streams: readonly string[]): Promise<number[]>;
  /** The head at this very moment, even inside a call or command whose other reads share an earlier one. */
  latestHead(stream: string): Promise<number>;
  /** Versions `from` to `to`, both included. A missing one is an error, never a shorter list. */
  read(stream: string, from: number, to: number): Promise<RecordedEvent[]>;
  pick(stream: string, versions: readonly number[]): Promise<RecordedEvent[]>;
  /**
   * The first of these versions, and as many of the next as fit in `pageBytes`. Given `types`, an event of another
   * type may come with empty data.
   */
  page(stream: string, versions: readonly number[], types?: ReadonlySet<string>): Promise<RecordedEvent[]>;

  stream(id: string): Promise<Stream | undefined>;
  streams(query: StreamQuery): Promise<Stream[]>;
  /** The streams of every kind, or one owner's, by id and at one moment: no append is in it by half. */
  inventory(owner?: string): Promise<StreamHead[]>;

  /** The events behind the cursor, or from the start. Paging through never skips one, but the newest may come late. */
  feed(after: Cursor | undefined, limit: number): Promise<FeedEntry[]>;
  /** The same for some owners' streams alone. It costs a look at each of those streams, and at no other. */
  ownersFeed(owners: readonly string[], after: Cursor, limit: number): Promise<FeedEntry[]>;
  /** Whether `cursor` lies further on in the feed than `other`. Undefined is the feed's start. */
  isAfter(cursor: Cursor, other: Cursor | undefined): boolean;
  feedEnd(): Promise<Cursor>;
  countAfter(cursor: Cursor | undefined): Promise<number>;

  /** Removes these streams with their events, aliases and keys, all or nothing. */
  erase(tombstones: readonly Tombstone[]): Promise<void>;
  /** In the order of erasure, without the first `skipped`. */
  tombstones(skipped: number): Promise<Tombstone[]>;

  /** What is wrong with the log's own bookkeeping, in words. */
  audit(): Promise<string[]>;

  close(): Promise<void>;
}

/** The part of a log that folding and deciding need. */
export type LogReader = Pick<EventLog, "heads" | "read" | "pick" | "page" | "stream" | "streams">;

/** What is decoded at one go, in a few milliseconds. A larger event is a page of its own, and is decoded in slices. */
export const pageBytes = 256 * 1024;
export const pageSize = 512;

type Pager = Pick<EventLog, "page">;

export function versionsFrom(from: number, to: number): number[] {
  const versions: number[] = [];
  for (let version = from; version <= to; version++) versions.push(version);
  return versions;
}

export function nextPage(log: Pager, stream: string, from: number, to: number, types?: ReadonlySet<string>) {
  return log.page(stream, versionsFrom(from, Math.min(to, from + pageSize - 1)), types);
}

/** Reads a long run of a stream in bounded pieces, and lets others work between them. */
export async function* readPages(log: Pager, stream: string, from: number, to: number, types?: ReadonlySet<string>) {
  for (let start = from; start <= to; ) {
    if (start > from) await pause();
    const page = await nextPage(log, stream, start, to, types);
    start += page.length;
    yield page;
  }
}

/** Every one of these versions, read page by page. */
export async function pickInPages(log: Pager, stream: string, versions: readonly number[]): Promise<RecordedEvent[]> {
  const events: RecordedEvent[] = [];
  while (events.length < versions.length) {
    if (events.length > 0) await pause();
    events.push(...(await log.page(stream, versions.slice(events.length, events.length + pageSize))));
  }
  return events;
}

export function versionConflict(stream: Stream, expected: number | "any", actual: number): LorelogError {
  return new LorelogError(
    "version_conflict",
    `The ${stream.kind} "${stream.alias}" is at version ${actual}, not ${expected}. Read it again, then retry.`,
  );
}

export function aliasTaken({ kind, alias }: Stream): LorelogError {
  return new LorelogError("id_conflict", `The ${kind} "${alias}" already exists. Use it, or choose another id.`);
}

/** A stream that has gone altogether was erased under its reader. */
export function missingEvent(stream: string, version: number, streamExists: boolean): LorelogError {
  if (streamExists) {
    return new LorelogError("storage_damaged", `Event ${version} of ${stream} is not in the log. Restore a backup.`);
  }
  const kind = kindOfStream(stream);
  return new LorelogError(
    kind === "chat" ? "chat_not_found" : "asset_not_found",
    `The ${kind} (${stream}) is not in the log. It has been erased, or was never imported.`,
  );
}

export function isErased(error: unknown): boolean {
  return hasCode(error, "chat_not_found") || hasCode(error, "asset_not_found");
}

export function foreignCursor(cursor: Cursor): LorelogError {
  return new LorelogError("invalid_argument", `"${cursor}" is not a cursor of this log. Pass an event's cursor.`);
}

export function newerFormat(where: string, format: number, known: number): LorelogError {
  return new LorelogError(
    "unsupported_format",
    `${where} has format ${format}, and this lorelog reads up to ${known}. Upgrade lorelog.`,
  );
}

const streamsPerPage = 128;

type Listed = Omit<StreamQuery, "limit">;

async function* streamPages(log: Pick<EventLog, "streams">, query: Listed) {
  for (let { after } = query; ; ) {
    const page = await log.streams({ ...query, after, limit: streamsPerPage });
    yield page;
    if (page.length < streamsPerPage) return;
    after = page.at(-1);
  }
}

/** By owner, then by alias. It reads a page at a time, so a caller who stops early pays for no more. */
export async function* eachStream(log: Pick<EventLog, "streams">, query: Listed): AsyncGenerator<Stream> {
  for await (const page of streamPages(log, query)) yield* page;
}

/** The same with each stream's version. A page of those is one round trip on PostgreSQL. */
export async function* eachHead(log: Pick<EventLog, "streams" | "heads">, query: Listed): AsyncGenerator<StreamHead> {
  for await (const page of streamPages(log, query)) {
    const versions = await log.heads(page.map(({ id }) => id));
    yield* page.map((stream, index) => ({ stream, version: versions[index] ?? 0 }));
  }
}
