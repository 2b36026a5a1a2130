import type { Observable } from "rxjs";
import { LorelogError } from "../domain/errors.js";
import type { EventType, NewEvent } from "./catalogue.js";
import type { Stream, StreamKind } from "./stream.js";

export type RecordedEvent<Type extends EventType = EventType> = Extract<NewEvent, { type: Type }> & {
  readonly stream: string;
  /** 1, 2, 3... within its stream. */
  readonly version: number;
  /** Milliseconds since 1970. */
  readonly time: number;
};

/** A place in the feed of all events. Only the log that made it can read it. */
export type Cursor = string;
export type FeedEvent = RecordedEvent & { readonly cursor: Cursor };

export interface StreamWrite {
  stream: Stream;
  /** The stream's version before these events. 0 creates the stream, and claims its alias. */
  expected: number | "any";
  /** A copied event keeps its `time`. */
  events: readonly (NewEvent & { time?: number })[];
}

export interface AppendOptions {
  time: number;
  /** Belongs to the first write's stream. An append with a key that was used there writes nothing. */
  idempotencyKey?: string;
}

export interface StreamQuery {
  kind: StreamKind;
  owner?: string;
  alias?: string;
}

/** The only truth. Every read sees all that was acknowledged before it began, by any process. */
export interface EventLog {
  /** Emits when there may be new events. It is a hint: readers poll as well. */
  readonly committed$: Observable<void>;

  /**
   * All or nothing; resolves with the first stream's new version once it is on disk.
   * Rejects with `version_conflict`, or with `id_conflict` when a new stream's alias is taken.
   */
  append(writes: readonly StreamWrite[], options: AppendOptions): Promise<number>;
  /** What the append with this key resolved with. */
  recall(stream: string, idempotencyKey: string): Promise<number | undefined>;

  /** Each stream's latest version; 0 when there is no such stream. */
  heads(streams: readonly string[]): Promise<number[]>;
  /** Versions `from` to `to`, both included. A missing one is an error, never a shorter list. */
  read(stream: string, from: number, to: number): Promise<RecordedEvent[]>;
  pick(stream: string, versions: readonly number[]): Promise<RecordedEvent[]>;

  stream(id: string): Promise<Stream | undefined>;
  streams(query: StreamQuery): Promise<Stream[]>;

  /** The events behind the cursor, or from the start. Paging through never skips one. */
  feed(after: Cursor | undefined, limit: number): Promise<FeedEvent[]>;
  feedEnd(): Promise<Cursor>;

  close(): Promise<void>;
}

const pageSize = 2048;

/** Reads a long run of a stream in bounded pieces. */
export async function* readPages(log: EventLog, stream: string, from: number, to: number) {
  for (let start = from; start <= to; start += pageSize) {
    yield await log.read(stream, start, Math.min(to, start + pageSize - 1));
  }
}

export function versionConflict(stream: Stream, expected: number | "any", actual: number): LorelogError {
  return new LorelogError(
    "version_conflict",
    `The ${stream.kind} "${stream.alias}" is at version ${actual}, not ${expected}. Read it again, then retry.`,
  );
}
