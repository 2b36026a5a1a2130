import { setMaxListeners } from "node:events";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { Subject } from "rxjs";
import { LorelogError, messageOf } from "../domain/errors.js";
import { LmdbLog } from "../events/lmdb-log.js";
import type { EventLog } from "../events/log.js";
import { type ModelOptions, Models } from "../llm/models.js";
import { AssetCache } from "../projections/asset-cache.js";
import { StoreReader } from "../projections/store-values.js";
import { ViewStore } from "../projections/view-store.js";
import { Views } from "../projections/views.js";
import { type SearchOptions, Web } from "../search/web.js";
import { Sandbox, type SandboxOptions } from "../workers/sandbox.js";
import { CommandQueue } from "./command-queue.js";
import { OwnerStreams } from "./owner-streams.js";

export interface EngineOptions extends ModelOptions, SearchOptions {
  /** Made when it is missing. Several processes may share it. */
  dataDir: string;
  sandbox?: SandboxOptions;
  /** Milliseconds since 1970; `Date.now` by default. */
  clock?: () => number;
}

/** One line of `TAI.debug.log`. */
export interface MacroLogLine {
  owner: string;
  chat: string;
  item: string;
  text: string;
}

/** The parts that all of one engine's commands share. */
export class Runtime {
  readonly log: EventLog;
  readonly views: Views;
  readonly assets: AssetCache;
  readonly owners: OwnerStreams;
  readonly sandbox: Sandbox;
  readonly models: Models;
  readonly web: Web;
  readonly clock: () => number;
  readonly stores = new StoreReader();
  readonly queue = new CommandQueue();
  readonly macroLog$ = new Subject<MacroLogLine>();
  readonly #closing = new AbortController();
  #closed: Promise<void> | undefined;
  #calls = 0;
  #onIdle = () => {};

  static async open(options: EngineOptions): Promise<Runtime> {
    const sandbox = new Sandbox(options.sandbox);
    await mkdir(options.dataDir, { recursive: true, mode: 0o700 }).catch((cause: unknown) => {
      const message = `Could not make the data directory: ${messageOf(cause)}. Choose a folder that you can write to.`;
      throw new LorelogError("storage_failed", message, { cause });
    });
    const log = await LmdbLog.open(join(options.dataDir, "log.mdb"));
    try {
      return new Runtime(log, new ViewStore(join(options.dataDir, "views.mdb")), sandbox, options);
    } catch (error) {
      await log.close();
      throw error;
    }
  }

  private constructor(log: EventLog, saved: ViewStore, sandbox: Sandbox, options: EngineOptions) {
    this.log = log;
    this.sandbox = sandbox;
    this.models = new Models(options);
    this.web = new Web(options);
    this.clock = options.clock ?? Date.now;
    this.views = new Views(log, saved);
    this.assets = new AssetCache(log, this.views.assets);
    this.owners = new OwnerStreams(log, this.clock);
    setMaxListeners(0, this.#closing.signal);
  }

  /** Aborts when `close` is called. */
  get closing(): AbortSignal {
    return this.#closing.signal;
  }

  /** Every public call goes through here, so that closing can wait for it. */
  async call<T>(work: () => Promise<T>): Promise<T> {
    if (this.closing.aborted) throw new LorelogError("engine_closed", "The engine is closed. Open another.");
    this.#calls++;
    try {
      return await work();
    } finally {
      if (--this.#calls === 0) this.#onIdle();
    }
  }

  close(): Promise<void> {
    this.#closed ??= this.#close();
    return this.#closed;
  }

  async #close(): Promise<void> {
    this.#closing.abort();
    if (this.#calls > 0) await new Promise<void>((resolve) => (this.#onIdle = resolve));
    this.macroLog$.complete();
    await Promise.all([this.sandbox.close(), this.web.close(), this.views.close()]);
    await this.log.close();
  }
}
