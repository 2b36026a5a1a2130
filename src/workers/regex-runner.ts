import type { Diagnostic } from "../domain/diagnostic.js";
import type { MacroLimits } from "../domain/macro-limits.js";
import type { AuthorPattern, RegexMatch, RegexOutcome, RegexTask } from "../domain/script-runner.js";
import type { Dispatcher } from "./dispatcher.js";
import { fingerprint, maxKillsPerTask, Offenders } from "./offenders.js";
import { wholeBatch } from "./progress-file.js";
import type { RegexFault, RegexJob, RegexReply, RegexRequest } from "./protocol.js";

/** A distinct pattern of a task, and the items that use it. */
interface Pattern {
  regex: [source: string, flags: string];
  items: Set<string>;
}

/** The texts on which a pattern ran away, newest first. Other texts still get their chance. */
type BadTexts = { text: string; cause: RegexFault["cause"] }[];
const textsPerPattern = 16;

/** Sends a batch to the sandbox, leaving out the patterns known to run away on one of its texts. */
export class RegexRunner {
  readonly #dispatcher: Dispatcher;
  readonly #limits: MacroLimits;
  readonly #runaways = new Offenders<BadTexts>();

  constructor(dispatcher: Dispatcher, limits: MacroLimits) {
    this.#dispatcher = dispatcher;
    this.#limits = limits;
  }

  async run(owner: string, task: RegexTask): Promise<RegexOutcome> {
    const { patterns, jobs } = flatten(task);
    const faults = this.#knownFaults(owner, patterns, jobs);
    for (let kills = 0; ; kills++) {
      const barred = new Set(faults.map((fault) => fault.pattern));
      const request: RegexRequest = {
        patterns: patterns.map(({ regex }, at) => (barred.has(at) ? null : regex)),
        jobs,
      };
      const work = { kind: "regexes", payload: JSON.stringify(request), stepwise: kills > 0 } as const;
      const verdict = await this.#dispatcher.run(owner, work, kills > 0);
      if ("payload" in verdict) {
        const reply: RegexReply = JSON.parse(verdict.payload);
        for (const fault of reply.faults) this.#remember(owner, fault, patterns, jobs);
        const failures = [...faults, ...reply.faults].flatMap((fault) => this.#failures(fault, patterns));
        return outcomeOf(task, reply, failures);
      }

      if (verdict.kill.step === wholeBatch) continue;
      const fault = { pattern: verdict.kill.step, job: verdict.kill.job, cause: verdict.kill.cause };
      this.#remember(owner, fault, patterns, jobs);
      faults.push(fault);
      if (kills + 1 < maxKillsPerTask) continue;
      for (const pattern of patterns.keys()) {
        if (!barred.has(pattern) && pattern !== fault.pattern) faults.push({ pattern, cause: "starved" });
      }
    }
  }

  #knownFaults(owner: string, patterns: Pattern[], jobs: RegexJob[]): RegexFault[] {
    if (!this.#runaways.hasAny(owner)) return [];
    let texts: Set<string> | undefined;
    return patterns.flatMap(({ regex }, pattern) => {
      const known = this.#runaways.find(owner, regex)?.find(({ text }) => {
        texts ??= new Set(jobs.map((job) => fingerprint(job.text)));
        return texts.has(text);
      });
      return known ? [{ pattern, cause: known.cause }] : [];
    });
  }

  #remember(owner: string, { pattern, job, cause }: RegexFault, patterns: Pattern[], jobs: RegexJob[]): void {
    if (job === undefined || cause === "starved" || cause === "invalid" || cause === "output") return;
    const regex = patterns[pattern]?.regex;
    const earlier = this.#runaways.find(owner, regex) ?? [];
    const texts = [{ text: fingerprint(jobs[job]?.text), cause }, ...earlier];
    this.#runaways.add(owner, regex, texts.slice(0, textsPerPattern));
  }

  #failures({ pattern, cause, detail }: RegexFault, patterns: Pattern[]): Diagnostic[] {
    const { phaseMs, heapMb, outputBytes } = this.#limits;
    const message = {
      invalid: `The regex is not valid: ${detail}`,
      timeout: `The regex was stopped at the time limit (${phaseMs} ms). Look for nested repeats such as (x+)+.`,
      starved: "The regex did not finish, because others used up the time. Fix those first.",
      memory: `The regex needed more than ${heapMb} MB of memory. Simplify it, or use it on less text.`,
      output: `The regex produced more than ${outputBytes} bytes. Match less, or shorten its replacement.`,
      crashed: "The regex crashed the sandbox. Simplify it, or use it on less text.",
    }[cause];
    const code = `regex_${cause === "starved" ? "timeout" : cause}`;
    return Array.from(patterns[pattern]?.items ?? [], (item) => ({ code, severity: "error", message, item }));
  }
}

function flatten({ tests = [], rewrites = [], searches = [] }: RegexTask): { patterns: Pattern[]; jobs: RegexJob[] } {
  const patterns: Pattern[] = [];
  const positions = new Map<string, Map<string, number>>();
  const positionOf = ({ item, source, flags }: AuthorPattern): number => {
    // A key made of both would be hashed again for every text that the pattern meets.
    const bySource = positions.get(flags) ?? new Map<string, number>();
    const position = bySource.get(source) ?? patterns.push({ regex: [source, flags], items: new Set() }) - 1;
    positions.set(flags, bySource.set(source, position));
    patterns[position]?.items.add(item);
    return position;
  };
  const jobs = [
    ...tests.map(({ text, patterns }): RegexJob => ({ kind: "test", text, patterns: patterns.map(positionOf) })),
    ...rewrites.map(
      ({ text, steps }): RegexJob => ({
        kind: "rewrite",
        text,
        steps: steps.map((step) => ({ pattern: positionOf(step), replacement: step.replacement, trim: step.trim })),
      }),
    ),
    ...searches.map(({ text, pattern }): RegexJob => ({ kind: "search", text, pattern: positionOf(pattern) })),
  ];
  return { patterns, jobs };
}

function outcomeOf(task: RegexTask, { results }: RegexReply, failures: Diagnostic[]): RegexOutcome {
  const tests = results.splice(0, task.tests?.length ?? 0) as boolean[][];
  const rewrites = results.splice(0, task.rewrites?.length ?? 0) as string[];
  return { tests, rewrites, searches: results as RegexMatch[][], failures };
}
