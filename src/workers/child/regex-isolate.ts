import ivm from "isolated-vm";
import type { MacroLimits } from "../../domain/macro-limits.js";
import { runtimeSource } from "./runtime-source.js";
import { type Attempt, attempt } from "./time-budget.js";

const runtimeCode = runtimeSource("regex-runtime.js", "runRegexJobs");

/** One thread's isolate for regexes. No author's JavaScript runs there, so one context serves every task. */
export class RegexIsolate {
  readonly #heapMb: number;
  #machine?: { isolate: ivm.Isolate; runJobs: ivm.Reference };

  constructor(limits: MacroLimits) {
    this.#heapMb = limits.heapMb;
  }

  /** Takes a `RegexRequest` and gives a `RegexRun`, both as JSON. */
  run(request: string, room: number, timeoutMs: number): Attempt<string> {
    if (!this.#machine || this.#machine.isolate.isDisposed) {
      const isolate = new ivm.Isolate({ memoryLimit: this.#heapMb });
      this.#machine = { isolate, runJobs: isolate.createContextSync().evalSync(runtimeCode, { reference: true }) };
    }
    const { isolate, runJobs } = this.#machine;
    return attempt(isolate, timeoutMs, () =>
      String(runJobs.applySync(undefined, [request, room], { timeout: timeoutMs })),
    );
  }
}
