import { setTimeout as sleep } from "node:timers/promises";
import { catchError, concatMap, defer, EMPTY, from, lastValueFrom, merge, repeat, retry, Subject } from "rxjs";
import { messageOf } from "../domain/errors.js";
import type { Cursor, EventLog } from "../events/log.js";
import type { Projector } from "./projector.js";
import { type ViewStore, viewName } from "./view-store.js";

export interface ProjectionStatus {
  name: string;
  version: number;
  /** How many events the saved views have not yet been brought past. Reads are right at any lag. */
  lag: number;
  /** Why this process cannot bring it further. */
  error?: string;
}

const pageSize = 512;
const restMs = 500;
const tombstonesBookmark = "tombstones";

/** In the background: saves the checkpoints of streams that no command has read, and clears away what was erased. */
export class Pipeline {
  readonly erased$ = new Subject<void>();
  readonly #log: EventLog;
  readonly #saved: ViewStore;
  readonly #projectors: readonly Projector[];
  readonly #eager: boolean;
  readonly #errors = new Map<Projector, string>();
  readonly #closing = new AbortController();
  readonly #ended: Promise<unknown>;
  /** Another process may have dropped the rows already, but not this one's memory. */
  #tombstonesForgotten: number;

  /** Unless `eager`, a stream's views are made only when it is asked for, so none is ever waiting. */
  constructor(log: EventLog, saved: ViewStore, projectors: readonly Projector[], { eager = true } = {}) {
    this.#eager = eager;
    this.#log = log;
    this.#saved = saved;
    this.#projectors = projectors;
    this.#tombstonesForgotten = this.#tombstonesDropped();
    const loops$ = merge(
      eager ? this.#loop(() => this.#projectPage()) : EMPTY,
      this.#loop(() => this.clearErased()),
    );
    this.#ended = lastValueFrom(loops$, { defaultValue: undefined });
  }

  async status(): Promise<ProjectionStatus[]> {
    const statuses = new Map<Projector, ProjectionStatus>();
    for (const [cursor, projectors] of this.#byCursor()) {
      const lag = this.#eager ? await this.#log.countAfter(cursor) : 0;
      for (const projector of projectors) {
        const { name, version } = projector.projection;
        statuses.set(projector, { name, version, lag, error: this.#errors.get(projector) });
      }
    }
    return this.#projectors.map((projector) => statuses.get(projector) as ProjectionStatus);
  }

  async clearErased(): Promise<void> {
    const skipped = Math.min(this.#tombstonesForgotten, this.#tombstonesDropped());
    const tombstones = await this.#log.tombstones(skipped);
    const count = skipped + tombstones.length;
    if (count > this.#tombstonesForgotten) {
      this.#tombstonesForgotten = count;
      this.erased$.next();
    }
    if (count <= this.#tombstonesDropped()) return;
    const streams = tombstones.map(({ stream }) => stream);
    await this.#saved.drop(streams, { [tombstonesBookmark]: String(count) });
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#ended;
    this.erased$.complete();
  }

  #tombstonesDropped(): number {
    return Number(this.#saved.bookmark(tombstonesBookmark) ?? 0);
  }

  /** Projections that stand at the same place read the feed together. A new version starts from the beginning. */
  #byCursor(): Map<Cursor | undefined, Projector[]> {
    const groups = new Map<Cursor | undefined, Projector[]>();
    for (const projector of this.#projectors) {
      const cursor = this.#saved.bookmark(viewName(projector.projection));
      groups.set(cursor, [...(groups.get(cursor) ?? []), projector]);
    }
    return groups;
  }

  /** Resolves with whether more is waiting. A projection that fails stays behind, and the others go on. */
  async #projectPage(): Promise<boolean> {
    const reached: Record<string, Cursor> = {};
    let behind = false;
    for (const [cursor, projectors] of this.#byCursor()) {
      const reading = this.#log.feed(cursor, pageSize);
      // Side by side, they share the decoding of events and the commits.
      const follow = async (projector: Projector) => {
        try {
          const page = await reading;
          await projector.follow(page);
          this.#errors.delete(projector);
          const last = page.at(-1);
          if (last) reached[viewName(projector.projection)] = last.cursor;
          behind ||= page.length === pageSize;
        } catch (error) {
          this.#errors.set(projector, messageOf(error));
        }
      };
      await Promise.all(projectors.map(follow));
    }
    if (Object.keys(reached).length > 0) await this.#saved.saveBookmarks(reached);
    return behind;
  }

  /** Runs `step` until closing, with a rest after each that fails or leaves nothing waiting. */
  #loop(step: () => Promise<unknown>) {
    // A rest that closing cuts short emits nothing, which ends the loop between two steps.
    const rest = (ms: number) =>
      from(sleep(ms, true, { signal: this.#closing.signal, ref: false })).pipe(catchError(() => EMPTY));
    let waiting: unknown;
    const steps$ = defer(async () => {
      waiting = await step();
    }).pipe(repeat({ delay: () => rest(waiting ? 0 : restMs) }), retry({ delay: () => rest(restMs) }));
    return rest(restMs).pipe(concatMap(() => steps$));
  }
}
