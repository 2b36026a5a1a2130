import { LRUCache } from "lru-cache";
import { Invocation } from "../cli/invocation.js";
import type { Engine } from "../index.js";
import type { HookText } from "./host.js";

/** What the context engine and the hooks must agree on during one turn. */
export interface OpenTurn {
  by: "engine" | "hook";
  prompt: string;
  /** Absent when no stack applies, or the build failed. */
  hook?: HookText;
  /** Known once the hook has run. */
  runId?: string;
}

interface Shared {
  /** The copy that opened it closes it, since the engine runs that copy's files. */
  open?: { engine: Promise<Engine>; by: object };
  closing?: Promise<unknown>;
  /** By chat id. */
  turns: LRUCache<string, OpenTurn>;
  /** By session key: the last reply, if macros or rules changed it. */
  rewrites: LRUCache<string, { raw: string; text: string }>;
  /** By session key: the end of the work that is under way. */
  queues: Map<string, Promise<unknown>>;
  warned: LRUCache<string, true>;
}

const key = Symbol.for("lorelog.openclaw.v1");
const bounded = { max: 1000 };

/**
 * The host loads several copies of the plugin into one process, and splits a turn among them. LMDB must be opened
 * once in a process, so the copies meet on `globalThis`.
 */
export class ProcessState {
  readonly shared: Shared;
  readonly #dataDir: string;

  constructor(dataDir: string) {
    const scope = globalThis as { [key]?: Map<string, Shared> };
    scope[key] ??= new Map();
    this.#dataDir = dataDir;
    this.shared = scope[key].get(dataDir) ?? {
      turns: new LRUCache(bounded),
      rewrites: new LRUCache(bounded),
      queues: new Map(),
      warned: new LRUCache(bounded),
    };
    scope[key].set(dataDir, this.shared);
  }

  /** Opened as the commands open it, and tried again after a failure. */
  async engine(): Promise<Engine> {
    const { shared } = this;
    const { LORELOG_LOG: log, LORELOG_CONFIG: config } = process.env;
    await shared.closing;
    shared.open ??= { engine: new Invocation({ dataDir: this.#dataDir, log, config, json: false }).engine(), by: this };
    const { open } = shared;
    return open.engine.catch((error: unknown) => {
      if (shared.open === open) shared.open = undefined;
      throw error;
    });
  }

  /** The host does not wait for every hook, so a session's steps wait for each other. */
  inOrder<T>(session: string, work: () => Promise<T>): Promise<T> {
    const { queues } = this.shared;
    const result = (queues.get(session) ?? Promise.resolve()).then(work);
    const leave = () => queues.get(session) === settled && queues.delete(session);
    const settled: Promise<unknown> = result.then(leave, leave);
    queues.set(session, settled);
    return result;
  }

  async close(): Promise<void> {
    const { shared } = this;
    await Promise.all(shared.queues.values());
    if (shared.open?.by !== this) return;
    shared.closing = Promise.allSettled([shared.open.engine.then((engine) => engine.close())]);
    shared.open = undefined;
    await shared.closing;
  }
}
