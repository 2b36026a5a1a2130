import { setImmediate as nextTurn } from "node:timers/promises";
import {
  BehaviorSubject,
  concatMap,
  distinctUntilChanged,
  EMPTY,
  filter,
  interval,
  lastValueFrom,
  map,
  merge,
  Observable,
  ReplaySubject,
  repeat,
  type Subscriber,
  switchMap,
  takeUntil,
} from "rxjs";
import { hasCode } from "../domain/errors.js";
import { Health } from "../domain/warning.js";
import { Follower, type Notice } from "./follower.js";
import type { Cursor, EventLog, FeedEntry } from "./log.js";
import { feedPageSize, type Topic } from "./owner-feed.js";
import { rest$ } from "./rest.js";
import type { Stream } from "./stream.js";

/** PostgreSQL's feed stalls behind any open writer, so a watcher of one stream also looks for itself this often. */
const fallbackMs = 5000;

/**
 * The one reader of the feed's end in an engine. It hands each new entry only to those who follow its stream or its
 * owner, so a commit costs nothing for the followers of others.
 */
export class LiveTail {
  readonly health = new Health("Following the log");
  readonly #log: EventLog;
  readonly #subscribers = new Map<string, Set<Subscriber<Notice>>>();
  readonly #watchers = new Map<string, Set<Subscriber<void>>>();
  /** The followers who want each event at once. With none, the tail looks twice a second. */
  readonly #urgent = new Map<string, Set<Subscriber<never>>>();
  readonly #urgent$ = new BehaviorSubject(0);
  readonly #closing$ = new ReplaySubject<void>(1);
  readonly #ended: Promise<unknown>;
  #cursor: Cursor;
  /** There was a reason to read while a read was under way. */
  #due = false;
  #closed = false;

  static async open(log: EventLog): Promise<LiveTail> {
    return new LiveTail(log, await log.feedEnd());
  }

  private constructor(log: EventLog, end: Cursor) {
    this.#log = log;
    this.#cursor = end;
    log.appended$.pipe(takeUntil(this.#closing$)).subscribe((streams) => {
      for (const { id } of streams) for (const watcher of this.#watchers.get(id) ?? []) watcher.next();
    });
    // An own commit that no such follower is waiting for is left to the next poll.
    const awaited$ = log.appended$.pipe(
      filter((streams) => streams.flatMap(keysOf).some((key) => this.#urgent.has(key))),
    );
    const reads$ = this.#urgent$.pipe(
      map((count) => count > 0),
      distinctUntilChanged(),
      switchMap((urgent) => (urgent ? merge(awaited$, log.committed$, interval(log.pollMs)) : rest$().pipe(repeat()))),
      takeUntil(this.#closing$),
      // One read may wait behind the running one, and it stands for all the reasons that come meanwhile.
      filter(() => !this.#due),
      map(() => (this.#due = true)),
      concatMap(() => this.#readToEnd()),
    );
    this.#ended = lastValueFrom(reads$, { defaultValue: undefined });
  }

  /** New entries, a little after they are committed. For background work that need not see older ones. */
  entries$(topic: Topic = {}): Observable<FeedEntry> {
    return this.#notices$(topic).pipe(filter((notice) => notice !== "stalled"));
  }

  /** Every entry behind `after`, with none skipped. Somebody waits for an `urgent` follower's entries. */
  follow(topic: Topic, after: Cursor | undefined, { urgent = false, pages = 1 } = {}): Follower {
    const hurry$ = new Observable<never>(() => {
      this.#urgent$.next(this.#urgent$.value + 1);
      return () => this.#urgent$.next(this.#urgent$.value - 1);
    });
    const live$ = merge(
      this.#notices$(topic),
      urgent ? merge(hurry$, membership(this.#urgent, keysFor(topic))) : EMPTY,
    ).pipe(takeUntil(this.#closing$));
    return new Follower(this.#log, live$, topic, after, pages);
  }

  /** Emits when a stream may have changed: at once for this engine's appends, and soon for another's. */
  changes$(stream: string): Observable<unknown> {
    const own$ = membership(this.#watchers, [stream]);
    const fallback$ = this.#log.feedStalls ? interval(fallbackMs) : EMPTY;
    return merge(own$, this.#notices$({ stream }), fallback$).pipe(takeUntil(this.#closing$));
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#closing$.next();
    await this.#ended;
  }

  #notices$(topic: Topic): Observable<Notice> {
    return membership(this.#subscribers, keysFor(topic)).pipe(takeUntil(this.#closing$));
  }

  async #readToEnd(): Promise<void> {
    try {
      for (let more = true; more; ) {
        // The commits of this turn of the event loop share one read, and their callers are answered first.
        await nextTurn();
        this.#due = false;
        if (this.#closed) return;
        const page = await this.#log.feed(this.#cursor, feedPageSize);
        for (const entry of page) this.#publish(entry);
        more = page.length === feedPageSize;
      }
      this.health.recovered();
    } catch (error) {
      this.health.failed(error);
      if (hasCode(error, "storage_unavailable")) return;
      // Each follower then reads the log for itself, and so meets the error where it can pass it on.
      for (const subscribers of this.#subscribers.values()) for (const one of subscribers) one.next("stalled");
    }
  }

  #publish(entry: FeedEntry): void {
    this.#cursor = entry.cursor;
    for (const key of keysOf(entry.stream)) {
      for (const subscriber of this.#subscribers.get(key) ?? []) subscriber.next(entry);
    }
  }
}

const everyone = "";
const ownerKey = (owner: string) => `\n${owner}`;

function keysFor({ stream, owners }: Topic): string[] {
  return stream === undefined ? (owners?.map(ownerKey) ?? [everyone]) : [stream];
}

function keysOf({ id, owner }: Stream): string[] {
  return [everyone, ownerKey(owner), id];
}

/** An observable whose subscriber is listed under these keys for as long as it is subscribed. */
function membership<T>(lists: Map<string, Set<Subscriber<T>>>, keys: readonly string[]): Observable<T> {
  return new Observable((subscriber) => {
    for (const key of keys) lists.set(key, (lists.get(key) ?? new Set()).add(subscriber));
    return () => {
      for (const key of keys) if (lists.get(key)?.delete(subscriber) && lists.get(key)?.size === 0) lists.delete(key);
    };
  });
}
