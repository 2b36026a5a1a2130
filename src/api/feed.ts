import { setTimeout as sleep } from "node:timers/promises";
import type { Observable } from "rxjs";
import { z } from "zod";
import { anySignal, onAbort } from "../domain/abort.js";
import { sharedOwner } from "../domain/asset.js";
import { hasCode } from "../domain/errors.js";
import { copyInSlices } from "../domain/sliced-json.js";
import type { Access } from "../engine/access.js";
import { parseArgument } from "../engine/arguments.js";
import type { Runtime } from "../engine/runtime.js";
import { yieldToEventLoop } from "../engine/time-slice.js";
import { isAccounting } from "../events/account-events.js";
import type { NewEvent } from "../events/catalogue.js";
import { batchesOf, decodeEntries } from "../events/feed-entries.js";
import { type Cursor, type FeedEntry, type RecordedEvent, readPages } from "../events/log.js";
import { readFeedPage, type Topic } from "../events/owner-feed.js";
import { sealCursor, unsealCursor } from "../events/sealed-cursor.js";
import type { Stream, StreamKind } from "../events/stream.js";
import { grantsAccess } from "../events/token-events.js";
import { shownEvents } from "../features/catalogue/event-gate.js";
import { pulled } from "./guarded-observable.js";

/** An event, with the chat, asset or owner that it happened to. */
export type LogEvent = NewEvent & {
  kind: StreamKind;
  id: string;
  /** Absent for shared assets. */
  owner?: string;
  version: number;
  time: number;
  /** In the feed of all events: pass it as `after` to go on from here. */
  cursor?: Cursor;
};

export interface FeedOptions {
  /** Start behind this event; by default, at the beginning. */
  after?: Cursor;
  /** Wait for new events, until `signal` aborts or the engine closes. */
  follow?: boolean;
  signal?: AbortSignal;
}

const optionsSchema = z.object({ follow: z.boolean().optional(), signal: z.instanceof(AbortSignal).optional() });
const feedOptionsSchema = optionsSchema.extend({ after: z.string().optional() });
const chatOptionsSchema = optionsSchema.extend({ after: z.int().min(0).default(0) });

/** Every event that the caller may see, in the order of the log. */
export async function* readEvents({ runtime, owner }: Access, options: FeedOptions): AsyncGenerator<LogEvent> {
  const { after: sealed, follow, signal } = parseArgument(feedOptionsSchema, options, "options");
  const after = sealed === undefined ? undefined : unsealCursor(runtime.log, sealed);
  const topic = owner === undefined ? {} : { owners: [owner, sharedOwner] };
  for await (const page of follow
    ? livePages(runtime, topic, after, signal)
    : storedPages(runtime, topic, after, signal)) {
    const visible = page.filter((entry) => isVisible(entry, owner));
    for await (const [{ stream, cursor }, event] of decoded({ runtime, owner }, visible, follow, signal)) {
      yield logEvent(stream, event, sealCursor(runtime.log, cursor));
    }
  }
}

/** Following ends when the chat is purged, as no event can come after that. */
export async function* readChatEvents(
  access: Access,
  stream: Stream,
  options: Omit<FeedOptions, "after"> & { after?: number },
): AsyncGenerator<LogEvent> {
  const { signal, ...parsed } = parseArgument(chatOptionsSchema, options, "options");
  const over = anySignal([signal]);
  const erasures = access.runtime.erased$.subscribe((tombstones) => {
    if (tombstones.some((tombstone) => tombstone.stream === stream.id)) over.abort();
  });
  try {
    yield* chatEvents(access, stream, { ...parsed, signal: over.signal });
  } finally {
    erasures.unsubscribe();
    over.release();
  }
}

async function* chatEvents(
  access: Access,
  stream: Stream,
  { after, follow, signal }: z.output<typeof chatOptionsSchema>,
): AsyncGenerator<LogEvent> {
  const { runtime } = access;
  const { log } = runtime;
  const cursor = follow ? await runtime.call(() => log.feedEnd()) : undefined;
  const [head = 0] = await runtime.call(() => log.heads([stream.id]));
  const pages = readPages(log, stream.id, after + 1, head);
  for (let page = await runtime.call(() => pages.next()); !page.done; page = await runtime.call(() => pages.next())) {
    await yieldToEventLoop(runtime);
    const stored = page.value.map((event): [{ stream: Stream }, RecordedEvent] => [{ stream }, event]);
    for (const [, event] of await runtime.call(() => shownEvents(access, stored))) yield logEvent(stream, event);
  }
  if (!follow || head === 0) return;
  for await (const page of livePages(runtime, { stream: stream.id }, cursor, signal)) {
    const unseen = page.filter(({ version }) => version > Math.max(head, after));
    for await (const [, event] of decoded(access, unseen, follow, signal)) yield logEvent(stream, event);
  }
}

/** Each event that is committed after the moment of subscribing. */
export function liveEvents(access: Access): Observable<LogEvent> {
  return pulled(async function* (signal) {
    yield* readEvents(access, { after: await feedEnd(access), follow: true, signal });
  });
}

/** The cursor behind which only new events come. */
export function feedEnd({ runtime }: Access): Promise<Cursor> {
  return runtime.call(async () => sealCursor(runtime.log, await runtime.log.feedEnd(), { salted: true }));
}

async function* storedPages(runtime: Runtime, topic: Topic, after: Cursor | undefined, signal?: AbortSignal) {
  for (let cursor = after; !signal?.aborted; ) {
    await yieldToEventLoop(runtime);
    const page = await runtime.call(() => readFeedPage(runtime.log, topic, cursor));
    yield page.entries;
    if (page.isLast) return;
    cursor = page.cursor;
  }
}

async function* livePages(runtime: Runtime, topic: Topic, after: Cursor | undefined, signal?: AbortSignal) {
  const follower = runtime.tail.follow(topic, after, { urgent: true });
  const unlink = [signal, runtime.closing].map((source) => onAbort(source, () => follower.close()));
  try {
    for (let page = await follower.next(); page.length > 0; page = await follower.next()) yield page;
  } finally {
    follower.close();
    for (const undo of unlink) undo();
  }
}

/** A follower outlasts a restart of the database, and ends quietly when the engine closes. */
async function* decoded(access: Access, entries: FeedEntry[], follow = false, signal?: AbortSignal) {
  const { runtime } = access;
  const isOver = () => signal?.aborted || (follow && runtime.closing.aborted);
  for (const batch of batchesOf(entries)) {
    let events: [FeedEntry, RecordedEvent][] | undefined;
    while (!events && !isOver()) {
      events = await runtime
        .call(async () => shownEvents(access, await decodeEntries(runtime.log, batch)))
        .catch((error: unknown) => {
          if (!follow || !hasCode(error, "storage_unavailable")) throw error;
          return sleep(runtime.log.pollMs, undefined);
        });
    }
    for (const event of events ?? []) if (!isOver()) yield event;
  }
}

function isVisible({ stream, type }: FeedEntry, owner: string | undefined): boolean {
  if (owner === undefined) return true;
  // The shared library's stream also holds the administrator's selections, which name agents and sessions.
  return !grantsAccess(stream) && !isAccounting(stream) && (stream.owner === owner || type !== "stack.selected");
}

/** A copy, as the decoded event is shared with other followers and with the projections. */
async function logEvent(
  { kind, alias, owner }: Stream,
  { type, data, version, time }: RecordedEvent,
  cursor?: Cursor,
): Promise<LogEvent> {
  return {
    kind,
    id: alias,
    owner: owner || undefined,
    version,
    time,
    type,
    data: await copyInSlices(data),
    cursor,
  } as LogEvent;
}
