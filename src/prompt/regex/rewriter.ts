import { countUse } from "../../domain/cache-use.js";
import type { RegexMatch, RegexOutcome, RegexTask, ScriptRunner } from "../../domain/script-runner.js";
import { textBytes } from "../../domain/weight.js";
import { ResultCache } from "../caches.js";
import type { Rewritten } from "../lineage.js";
import { hasPlaceholderSyntax } from "../placeholders/template.js";
import { leavesTagOpen, reveal, sealStart, toWorkingText } from "../sealed-text.js";
import type { Workspace } from "../workspace.js";
import { BoundedMatching } from "./bounded.js";
import type { Chain, Link } from "./link.js";

/** Who wrote a text decides what becomes of the placeholders that a script captures from it. */
export type Origin = "message" | "author" | "web";

export interface Rewrite {
  /** Working text if it is an author's, else plain. It is replaced by the result. */
  text: string;
  readonly chain: Chain;
  /** Set when the result follows from the text and the chain's key alone. */
  repeatable?: boolean;
  /** Set when tracing, for a text that changed. */
  rewrites?: Rewritten[];
}

interface Hit {
  /** -1 when no script matches. */
  readonly link: number;
  readonly matches: readonly RegexMatch[];
}

/** A batch shares one deadline, so it must not grow with the chat. Counted as characters times scripts. */
const batchWork = 2_000_000;
/** What sending one script with one text costs, counted as characters. */
const stepWork = 200;
const results = new ResultCache<string>(textBytes);
const hits = new ResultCache<Hit>(({ matches }) =>
  matches.reduce((sum, { groups }) => sum + 200 + 32 * groups.length + textBytes(groups.join("")), 0),
);

function patternOf({ step: { item, source, flags } }: Link) {
  return { item, source, flags };
}

/** Applies regex scripts, with as few trips to the sandbox as it can. */
export class Rewriter {
  readonly bounded = new BoundedMatching();
  readonly #workspace: Workspace;
  readonly #runner: ScriptRunner;
  /** Scripts that passed a limit. They sit out the rest of the build, and nothing made without them is kept. */
  readonly #failed = new Set<string | undefined>();

  constructor(workspace: Workspace, runner: ScriptRunner) {
    this.#workspace = workspace;
    this.#runner = runner;
  }

  /** Placeholders in replacements run in the order of `rewrites`. */
  async apply(rewrites: readonly Rewrite[], origin: Origin): Promise<void> {
    const { messageMacros } = this.#workspace.input.settings;
    const capturesExpand = origin === "author" || (origin === "message" && messageMacros === "all");
    let batch: Rewrite[] = [];
    let work = 0;
    const before = this.#workspace.recorder && rewrites.map(({ text }) => text);
    for (const [index, rewrite] of rewrites.entries()) {
      if (index % 64 === 0) await this.#workspace.pacer.pause();
      const { text, chain } = rewrite;
      if (!text || chain.links.length === 0) {
        rewrite.repeatable = true;
      } else if (chain.expands || (capturesExpand && hasPlaceholderSyntax(text))) {
        await this.#workspace.pacer.pause();
        await this.#stepByStep(rewrite, origin);
      } else if (!this.#recall(rewrite)) {
        batch.push(rewrite);
        work += (text.length + stepWork) * chain.links.length;
      }
      if (work > batchWork) {
        await this.#inSandbox(batch);
        [batch, work] = [[], 0];
      }
    }
    if (batch.length > 0) await this.#inSandbox(batch);
    if (before) this.#record(rewrites, before);
  }

  async one(text: string, chain: Chain, origin: Origin): Promise<string> {
    const rewrite = { text, chain };
    await this.apply([rewrite], origin);
    return rewrite.text;
  }

  /** Any task for authors' patterns. Failures become diagnostics. */
  async run(task: RegexTask): Promise<RegexOutcome> {
    const outcome = await this.#runner.runRegexes(task);
    for (const failure of outcome.failures) {
      this.#failed.add(failure.item);
      this.#workspace.report(failure);
    }
    return outcome;
  }

  hasFailed(item: string): boolean {
    return this.#failed.has(item);
  }

  #record(rewrites: readonly Rewrite[], texts: readonly string[]): void {
    for (const [index, rewrite] of rewrites.entries()) {
      const before = texts[index] ?? "";
      if (rewrite.rewrites || rewrite.text === before) continue;
      rewrite.rewrites = [];
      const links = this.#working(rewrite.chain.links);
      this.#workspace.recorder?.chainRuns.push({ before, links, rewrites: rewrite.rewrites });
    }
  }

  #working(links: readonly Link[]): readonly Link[] {
    return this.#failed.size === 0 ? links : links.filter(({ step }) => !this.hasFailed(step.item));
  }

  #isWhole({ links }: Chain): boolean {
    return this.#working(links).length === links.length;
  }

  #recall(rewrite: Rewrite): boolean {
    const known = results.get(rewrite.text, rewrite.chain.key);
    countUse("regexes", known !== undefined);
    if (known === undefined) return false;
    rewrite.text = known;
    rewrite.repeatable = true;
    return true;
  }

  async #inSandbox(batch: readonly Rewrite[]): Promise<void> {
    const { rewrites } = await this.run({
      rewrites: batch.map(({ text, chain }) => ({ text, steps: this.#working(chain.links).map(({ step }) => step) })),
    });
    for (const [index, rewrite] of batch.entries()) {
      const result = rewrites[index] ?? rewrite.text;
      rewrite.repeatable = this.#isWhole(rewrite.chain);
      if (rewrite.repeatable) results.set(rewrite.text, rewrite.chain.key, result, this.#workspace.pacer);
      rewrite.text = result;
    }
  }

  async #stepByStep(rewrite: Rewrite, origin: Origin): Promise<void> {
    const { chain } = rewrite;
    let { text } = rewrite;
    if (this.#workspace.recorder) rewrite.rewrites = [];
    for (let from = 0; text && from < chain.links.length; ) {
      const hit = await this.#nextHit(text, chain, from);
      await this.#workspace.pacer.pause();
      const link = chain.links[hit.link];
      if (!link) break;
      const replace = () => this.#replace(text, link, hit.matches, origin);
      text = origin === "message" ? (this.#workspace.withinMessageLimits(replace) ?? text) : replace();
      rewrite.rewrites?.push({ cause: link.cause, text });
      from = hit.link + 1;
    }
    rewrite.text = text;
  }

  /** The first script from `from` on that matches. */
  async #nextHit(text: string, chain: Chain, from: number): Promise<Hit> {
    const key = `${from}:${chain.key}`;
    const known = hits.get(text, key);
    countUse("regexes", known !== undefined);
    if (known) return known;
    const links = this.#working(chain.links.slice(from));
    const tested = links.length > 1 && (await this.run({ tests: [{ text, patterns: links.map(patternOf) }] }));
    const link = links[tested ? (tested.tests[0]?.indexOf(true) ?? -1) : 0];
    const searched = link && (await this.run({ searches: [{ text, pattern: patternOf(link) }] }));
    const hit = { link: link ? chain.links.indexOf(link, from) : -1, matches: searched?.searches[0] ?? [] };
    if (this.#isWhole(chain)) hits.set(text, key, hit, this.#workspace.pacer);
    return hit;
  }

  #replace(text: string, { step }: Link, matches: readonly RegexMatch[], origin: Origin): string {
    const workspace = this.#workspace;
    const untrusted = origin === "message" && workspace.input.settings.messageMacros === "names";
    let result = "";
    let cursor = 0;
    for (const { index, groups, named } of matches) {
      // Deliberate, as in SillyTavern: the two numbers after the last group give the match's offset and the whole text.
      const numbered = [...groups, index > 0 ? String(index) : "", text];
      let filled = "";
      workspace.pacer.charge(1 + step.replacement.length * (0.2 + step.trim.length / 10));
      for (const part of step.replacement) {
        if (typeof part === "string") {
          filled += toWorkingText(part);
          continue;
        }
        const { group } = part;
        const whole = typeof group === "number" ? numbered[group] : Object.hasOwn(named, group) && named[group];
        const captured = step.trim.reduce((rest, unwanted) => rest.replaceAll(unwanted, ""), whole || "");
        const safe = origin === "message" ? workspace.guard(captured) : captured;
        filled += untrusted && leavesTagOpen(filled) ? sealStart(safe) : safe;
      }
      const expanded = workspace.expand(filled, { item: { id: step.item } });
      workspace.meter.spend(0, Math.max(0, filled.length - (groups[0]?.length ?? 0)));
      result += text.slice(cursor, index) + (origin === "message" ? reveal(expanded) : expanded);
      cursor = index + (groups[0]?.length ?? 0);
    }
    return result + text.slice(cursor);
  }
}
