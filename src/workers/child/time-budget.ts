import type ivm from "isolated-vm";
import { messageOf } from "../../domain/errors.js";
import { startStopwatch } from "./thread-clock.js";

const freeOverheadMs = 1000;
/** About one tick of the kernel's clock. */
const minAllowanceMs = 5;

export type Attempt<T> =
  { end: "returned"; value: T; cpuMs: number } | { end: "threw" | "timeout" | "memory"; error: unknown; cpuMs: number };

/** Makes one call into an isolate, and says how it ended. */
export function attempt<T>(isolate: ivm.Isolate, timeoutMs: number, call: () => T): Attempt<T> {
  const cpuMs = startStopwatch();
  const started = performance.now();
  try {
    return { end: "returned", value: call(), cpuMs: cpuMs() };
  } catch (error) {
    if (isolate.isDisposed) return { end: "memory", error, cpuMs: cpuMs() };
    // An author can reject a promise with the same words.
    const timedOut = messageOf(error) === "Script execution timed out." && performance.now() - started > timeoutMs - 1;
    return { end: timedOut ? "timeout" : "threw", error, cpuMs: cpuMs() };
  }
}

/**
 * The processor time of one task. Steps that succeed share `phaseMs`. What a failed step used is given back, in full
 * once and then in shrinking shares, so the others still run and the task ends within about four times `phaseMs`.
 */
export class TimeBudget {
  readonly #phaseMs: number;
  #totalMs = 0;
  #usefulMs = 0;
  #overheadMs = 0;

  constructor(phaseMs: number) {
    this.#phaseMs = phaseMs;
  }

  get exhausted(): boolean {
    return this.#leftMs() <= 0;
  }

  /** An isolate's timeout follows the wall clock, so a step cut short by a busy machine runs again with longer. */
  run<T>(step: (timeoutMs: number) => Attempt<T>): Attempt<T> {
    const phaseMs = this.#phaseMs;
    const allowanceMs = Math.max(
      Math.min(phaseMs - this.#usefulMs, 2 * phaseMs - this.#totalMs),
      this.#leftMs() / 20,
      minAllowanceMs,
    );
    for (let timeoutMs = 1.2 * allowanceMs + 2; ; ) {
      const result = step(Math.ceil(timeoutMs));
      if (result.end !== "timeout" || result.cpuMs >= allowanceMs) {
        const chargedMs = result.end === "timeout" ? allowanceMs : result.cpuMs;
        this.#totalMs += chargedMs;
        if (result.end === "returned") this.#usefulMs += chargedMs;
        return result;
      }
      timeoutMs *= Math.min(4, (1.3 * allowanceMs) / result.cpuMs);
    }
  }

  /** Time that went into steps which turned out to be useless. */
  refund(cpuMs: number): void {
    this.#usefulMs -= cpuMs;
  }

  /** Time spent around the steps, on new contexts. It counts only when there is a great deal of it. */
  addOverhead(cpuMs: number): void {
    this.#overheadMs += cpuMs;
  }

  #leftMs(): number {
    return 4 * this.#phaseMs - this.#totalMs - Math.max(0, this.#overheadMs - freeOverheadMs);
  }
}
