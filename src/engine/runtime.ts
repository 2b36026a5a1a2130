import { setMaxListeners } from "node:events";
import { type Observable, Subject } from "rxjs";
import { forgetStreams, setCacheBudget } from "../domain/cache.js";
import { workFor } from "../domain/current-owner.js";
import { LorelogError } from "../domain/errors.js";
import type { Channel } from "../events/channel.js";
import { LiveTail } from "../events/live-tail.js";
import type { EventLog, Tombstone } from "../events/log.js";
import { kindOfStream, type Stream } from "../events/stream.js";
import { type ModelOptions, Models } from "../llm/models.js";
import { AssetCache } from "../projections/asset-cache.js";
import { Pipeline } from "../projections/pipeline.js";
import { StoreReader } from "../projections/store-values.js";
import { Views } from "../projections/views.js";
import { forgetTexts } from "../prompt/index.js";
import { Sandbox, type SandboxOptions } from "../workers/sandbox.js";
import type { Feature } from "./generation/feature.js";
import { RunningReplies } from "./generation/running.js";
import type { LibraryModel, StackSource } from "./library/snapshot.js";
import type { AccountSource } from "./metering/accounts.js";
import type { TimedCall } from "./metering/tally.js";
import { CommandQueue } from "./queue.js";
import { openStorage, type Storage, type StorageOptions } from "./storage.js";

export interface RuntimeOptions extends StorageOptions, ModelOptions {
  sandbox?: SandboxOptions;
  /** Milliseconds since 1970; `Date.now` by default. */
  clock?: () => number;
  /** What all caches may hold together; by default, a quarter of the heap's limit. It holds for the whole process. */
  cacheBytes?: number;
  /** Carries the text of running replies between the engines of one data directory, for `attach`. PostgreSQL has its own. */
  channel?: Channel;
  /** For references that a person types, as in the command line: a unique start of any id or name will do, also to change or delete. */
  interactive?: boolean;
}

/** One line of `TAI.debug.log`. */
export interface MacroLogLine {
  owner: string;
  chat: string;
  item: string;
  text: string;
  /** The chat uses files that its owner may not read, so only the administrator gets the line. */
  restricted?: true;
}

/** What is built on the core. The core calls these, and knows none of them by name. */
export interface Plugins {
  features: readonly Feature[];
  stacks: StackSource;
  accounts: AccountSource;
}

const sandboxRenewalMs = 60_000;

/** The parts that all of one engine's commands share. */
export class Runtime implements LibraryModel {
  readonly log: EventLog;
  readonly storage: Storage;
  readonly tail: LiveTail;
  readonly views: Views;
  readonly pipeline: Pipeline;
  /** Emits soon after any process has erased something. Whatever holds users' text in memory must then let it go. */
  readonly erased$: Observable<readonly Tombstone[]>;
  /** For files that can be made again. Erasure deletes it. */
  readonly cacheDir: string;
  readonly assets: AssetCache;
  readonly sandbox: Sandbox;
  /** Replaced when the engine is reconfigured. A call under way keeps the connection that it has. */
  models: Models;
  readonly replies: RunningReplies;
  readonly clock: () => number;
  readonly interactive: boolean;
  readonly stores = new StoreReader();
  readonly queue = new CommandQueue();
  readonly macroLog$ = new Subject<MacroLogLine>();
  readonly modelCalls$ = new Subject<TimedCall>();
  readonly #closing = new AbortController();
  #plugins: Plugins | undefined;
  #closed: Promise<void> | undefined;
  #sandboxRenewal: NodeJS.Timeout | undefined;
  #calls = 0;
  #onIdle = () => {};

  static async open(options: RuntimeOptions, plugIn: (runtime: Runtime) => Plugins): Promise<Runtime> {
    const [sandbox, models] = [new Sandbox(options.sandbox), new Models(options)];
    const storage = await openStorage(options);
    if (options.cacheBytes !== undefined) setCacheBudget(options.cacheBytes);
    let runtime: Runtime | undefined;
    try {
      runtime = new Runtime(storage, await LiveTail.open(storage.log), sandbox, models, options);
      runtime.#plugins = plugIn(runtime);
      return runtime;
    } catch (error) {
      await (runtime ?? storage).close();
      throw error;
    }
  }

  private constructor(storage: Storage, tail: LiveTail, sandbox: Sandbox, models: Models, options: RuntimeOptions) {
    const { log, saved, directory } = storage;
    this.storage = storage;
    this.log = log;
    this.tail = tail;
    this.cacheDir = directory.cache;
    this.sandbox = sandbox;
    this.models = models;
    this.replies = new RunningReplies(log.channel ?? options.channel);
    this.clock = options.clock ?? Date.now;
    this.interactive = options.interactive ?? false;
    this.views = new Views(log, saved);
    this.assets = new AssetCache(log, this.views.assets);
    this.pipeline = new Pipeline(log, tail, saved, this.views.all, { eager: options.log === undefined });
    this.erased$ = this.pipeline.erased$;
    this.erased$.subscribe((tombstones) => this.#forget(tombstones.map(({ stream }) => stream)));
    setMaxListeners(0, this.#closing.signal);
  }

  get features(): readonly Feature[] {
    return this.#plugins?.features ?? [];
  }

  get stacks(): StackSource {
    return (this.#plugins as Plugins).stacks;
  }

  get accounts(): AccountSource {
    return (this.#plugins as Plugins).accounts;
  }

  /** This engine's instance of a feature, for the feature's own facade. */
  feature<F extends Feature>(kind: abstract new (...parameters: never[]) => F): F {
    return this.features.find((feature) => feature instanceof kind) as F;
  }

  #forget(streams: readonly string[]): void {
    forgetStreams(streams);
    forgetTexts();
    // A new sandbox process costs every owner its compiled scripts, so deleted chats share one each minute.
    if (streams.some((stream) => kindOfStream(stream) !== "chat")) this.#renewSandbox();
    else this.#sandboxRenewal ??= setTimeout(() => this.#renewSandbox(), sandboxRenewalMs).unref();
  }

  #renewSandbox(): void {
    clearTimeout(this.#sandboxRenewal);
    this.#sandboxRenewal = undefined;
    this.sandbox.forget();
  }

  /** Aborts when `close` is called. */
  get closing(): AbortSignal {
    return this.#closing.signal;
  }

  /** Every public call goes through here, so that closing can wait for it. `stream` is the one that it works on. */
  async call<T>(work: () => Promise<T>, stream?: Stream): Promise<T> {
    if (this.closing.aborted) throw new LorelogError("engine_closed", "The engine is closed. Open another.");
    this.log.beginCall?.();
    this.#calls++;
    if (stream) workFor(stream.owner);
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
    this.modelCalls$.complete();
    await Promise.all(this.features.map((feature) => feature.close?.()));
    await Promise.all([this.sandbox.close(), this.pipeline.close(), this.tail.close()]);
    clearTimeout(this.#sandboxRenewal);
    for (const cache of [...this.views.all, this.assets, this.stores]) cache.forget();
    await this.storage.close();
  }
}
