import { messageOf } from "../../domain/errors.js";
import type { MacroLimits } from "../../domain/macro-limits.js";
import type { RegexRun } from "../isolate/regex-runtime.js";
import { type NoteProgress, noStep, wholeBatch } from "../progress-file.js";
import type { Answer, RegexFault, RegexJob, RegexReply, RegexRequest, RegexResult, Work } from "../protocol.js";
import type { RegexIsolate } from "./regex-isolate.js";
import { TimeBudget } from "./time-budget.js";

/** Nearly every batch ends well in one short call. One that does not is run again a pattern at a time. */
export function runRegexBatch(
  isolate: RegexIsolate,
  { payload, stepwise }: Work,
  limits: MacroLimits,
  note: NoteProgress,
): Answer {
  if (!stepwise) {
    const whole = new TimeBudget(limits.phaseMs / 5).run((timeoutMs) => {
      note(wholeBatch);
      return isolate.run(payload, limits.outputBytes, timeoutMs);
    });
    if (whole.end === "returned") {
      note(noStep);
      return { payload: whole.value, ranAway: false };
    }
  }
  const reply = new StepwiseBatch(isolate, JSON.parse(payload), limits, note).run();
  note(noStep);
  const ranAway = reply.faults.some(({ cause }) => cause !== "invalid" && cause !== "output");
  return { payload: JSON.stringify(reply), ranAway };
}

class StepwiseBatch {
  readonly #isolate: RegexIsolate;
  readonly #request: RegexRequest;
  readonly #limits: MacroLimits;
  readonly #note: NoteProgress;
  readonly #budget: TimeBudget;
  readonly #faults = new Map<number, RegexFault>();
  /** What each pattern has used, which is given back if it fails. */
  readonly #used = new Map<number, { cpuMs: number; room: number }>();
  /** By job and step, so that another pass repeats only what a failure changed. */
  readonly #done = new Map<string, { text: string; result: RegexResult }>();
  #room: number;

  constructor(isolate: RegexIsolate, request: RegexRequest, limits: MacroLimits, note: NoteProgress) {
    this.#isolate = isolate;
    this.#request = request;
    this.#limits = limits;
    this.#note = note;
    this.#budget = new TimeBudget(limits.phaseMs);
    this.#room = limits.outputBytes;
  }

  /** A pattern that fails matches nothing in the whole task, so passes go on until one adds no failure. */
  run(): RegexReply {
    for (;;) {
      const failed = this.#faults.size;
      const results = this.#request.jobs.map((job, index) => this.#runJob(job, index));
      if (this.#faults.size === failed) return { results, faults: [...this.#faults.values()] };
    }
  }

  #runJob(job: RegexJob, index: number): RegexResult {
    if (job.kind === "search") return this.#step(job.pattern, index, 0, { ...job, pattern: 0 }) ?? [];
    if (job.kind === "test") {
      return job.patterns.map((pattern, nth) => {
        const result = this.#step(pattern, index, nth, { ...job, patterns: [0] });
        return result?.[0] === true;
      });
    }
    return job.steps.reduce((text, step, nth) => {
      const result = this.#step(step.pattern, index, nth, { kind: "rewrite", text, steps: [{ ...step, pattern: 0 }] });
      return typeof result === "string" ? result : text;
    }, job.text);
  }

  #step(pattern: number, job: number, nth: number, single: RegexJob): RegexResult | undefined {
    const regex = this.#request.patterns[pattern];
    if (!regex || this.#faults.has(pattern)) return undefined;
    const done = this.#done.get(`${job} ${nth}`);
    if (done?.text === single.text) return done.result;
    if (this.#budget.exhausted) return this.#fail({ pattern, cause: "starved" });

    const request = JSON.stringify({ patterns: [regex], jobs: [single] } satisfies RegexRequest);
    const ran = this.#budget.run((timeoutMs) => {
      this.#note(pattern, job);
      return this.#isolate.run(request, this.#room, timeoutMs);
    });
    const used = this.#used.get(pattern) ?? { cpuMs: 0, room: 0 };
    if (ran.end === "memory") return this.#fail({ pattern, job, cause: "memory" });
    if (ran.end === "timeout") {
      const ownFault = used.cpuMs + ran.cpuMs >= this.#limits.phaseMs / 2;
      return this.#fail({ pattern, job, cause: ownFault ? "timeout" : "starved" });
    }
    if (ran.end !== "returned") {
      const cause = ran.error instanceof RangeError ? "output" : "invalid";
      return this.#fail({ pattern, cause, detail: messageOf(ran.error).split(": ").at(-1) });
    }

    const { results, faults, room }: RegexRun = JSON.parse(ran.value);
    this.#used.set(pattern, { cpuMs: used.cpuMs + ran.cpuMs, room: used.room + this.#room - room });
    this.#room = room;
    if (faults[0]) return this.#fail({ ...faults[0], pattern });
    this.#done.set(`${job} ${nth}`, { text: single.text, result: results[0] ?? [] });
    return results[0];
  }

  #fail(fault: RegexFault): undefined {
    const used = this.#used.get(fault.pattern);
    this.#budget.refund(used?.cpuMs ?? 0);
    this.#room += used?.room ?? 0;
    this.#faults.set(fault.pattern, fault);
  }
}
