import { setTimeout as sleep } from "node:timers/promises";
import { catchError, concatMap, defer, EMPTY, from, last, lastValueFrom, repeat, retry } from "rxjs";
import type { EventLog, FeedEvent } from "../events/log.js";
import { assetVersions } from "./asset-versions.js";
import { chatMessages } from "./chat-messages.js";
import { chatSetup } from "./chat-setup.js";
import { library } from "./library.js";
import type { Projection } from "./projection.js";
import { Projector } from "./projector.js";
import { searchReuse } from "./search-reuse.js";
import { stackCache } from "./stack-cache.js";
import { store } from "./store.js";
import { tokens } from "./tokens.js";
import { usage } from "./usage.js";
import type { ViewStore } from "./view-store.js";

const recentStreams = { chats: 512, assets: 2048 };
const pageSize = 512;
const restMs = 500;

/**
 * All projections of one log. A command folds what it needs itself, so it never waits for the pipeline, which keeps
 * the checkpoints of every other stream current.
 */
export class Views {
  readonly messages: Projector;
  readonly setup: Projector;
  readonly store: Projector;
  readonly library: Projector;
  readonly assets: Projector;
  readonly stacks: Projector;
  readonly search: Projector;
  readonly usage: Projector;
  readonly tokens: Projector;
  readonly all: readonly Projector[];
  readonly #log: EventLog;
  readonly #saved: ViewStore;
  readonly #closing = new AbortController();
  readonly #pipeline: Promise<unknown>;

  constructor(log: EventLog, saved: ViewStore) {
    const projector = (projection: Projection, recent: number) => new Projector(projection, log, saved, recent);
    this.messages = projector(chatMessages, recentStreams.chats);
    this.setup = projector(chatSetup, recentStreams.chats);
    this.store = projector(store, recentStreams.chats);
    this.library = projector(library, recentStreams.chats);
    this.assets = projector(assetVersions, recentStreams.assets);
    this.stacks = projector(stackCache, recentStreams.chats);
    this.search = projector(searchReuse, recentStreams.chats);
    this.usage = projector(usage, recentStreams.chats);
    this.tokens = projector(tokens, recentStreams.chats);
    this.all = [
      this.messages,
      this.setup,
      this.store,
      this.library,
      this.assets,
      this.stacks,
      this.search,
      this.usage,
      this.tokens,
    ];
    this.#log = log;
    this.#saved = saved;
    this.#pipeline = this.#follow();
  }

  /** Makes every view again from the log. */
  async rebuild(): Promise<void> {
    for (const projector of this.all) {
      for (const kind of projector.projection.streams) {
        for (const { id } of await this.#log.streams({ kind })) await projector.rebuild(id);
      }
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#pipeline;
    await this.#saved.close();
  }

  /** Catches up from the saved cursor, then follows live. A new projection version starts from the beginning. */
  #follow(): Promise<unknown> {
    const name = this.all.map(({ projection }) => `${projection.name}@${projection.version}`).join();
    let behind = false;
    const project = (page: FeedEvent[]) => {
      behind = page.length === pageSize;
      const cursor = page.at(-1)?.cursor;
      if (cursor === undefined) return EMPTY;
      return from(this.all).pipe(
        concatMap((projector) => projector.follow(page)),
        last(),
        concatMap(() => this.#saved.saveCursor(name, cursor)),
      );
    };
    // A rest that closing cuts short emits nothing, which ends the pipeline between two pages.
    const rest = (ms: number) =>
      from(sleep(ms, true, { signal: this.#closing.signal, ref: false })).pipe(catchError(() => EMPTY));
    const pages$ = defer(() => this.#log.feed(this.#saved.cursor(name), pageSize)).pipe(
      concatMap(project),
      repeat({ delay: () => rest(behind ? 0 : restMs) }),
      retry({ delay: () => rest(restMs) }),
    );
    return lastValueFrom(rest(restMs).pipe(concatMap(() => pages$)), { defaultValue: undefined });
  }
}
