import type { Piscina } from "piscina";
import { currentOwner, keepingOwner } from "./current-owner.js";
import { OwnerLines } from "./owner-lines.js";

type Options = NonNullable<ConstructorParameters<typeof Piscina>[0]>;

/**
 * Threads for work that cannot pause. They start on need, end when idle, never keep the process alive, and yield the
 * cores to the event loop. An owner has one at a time, so its next job waits behind those of others.
 */
export class ThreadPool<Task, Result> {
  readonly #options: Options;
  readonly #lines = new OwnerLines(1);
  #pool: Promise<Piscina<Task, Result>> | undefined;

  constructor(entry: URL, options: Options = {}) {
    const usual = { minThreads: 0, maxThreads: 2, idleTimeout: 30_000, execArgv: [], niceIncrement: 10 };
    this.#options = { filename: entry.href, ...usual, ...options };
  }

  /** Gives `work` the pool when it is the owner's turn, so that a deadline which it sets does not count the wait. */
  inTurn<T>(work: (pool: Piscina<Task, Result>) => Promise<T>): Promise<T> {
    this.#pool ??= import("piscina").then(({ Piscina }) => new Piscina(this.#options));
    const pool = this.#pool;
    return keepingOwner(this.#lines.run(currentOwner(), () => pool.then(work)));
  }
}
