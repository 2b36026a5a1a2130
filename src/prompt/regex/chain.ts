import type { RegexScript } from "../../domain/regex-script.js";
import type { RegexStep } from "../../domain/script-runner.js";
import { cached, identityOf, textCache } from "../caches.js";
import type { PromptInput } from "../input.js";
import { hasPlaceholderSyntax } from "../placeholders/template.js";
import { reveal, toWorkingText } from "../sealed-text.js";
import type { Workspace } from "../workspace.js";
import type { Chain, Link } from "./link.js";
import { groupCount, parsingCost, scriptPattern, syntaxErrorOf } from "./pattern.js";

export type Target = RegexScript["targets"][number];
export type Stage = "prompt" | "stored" | "display";

const groupReference = /\{\{[mM][aA][tT][cC][hH]\}\}|\$(\d+)|\$<([^>]{1,200})>/g;
const names = /\{\{(?:user|char)\}\}/gi;
const controlEscapes: Record<string, string> = { "\n": "n", "\r": "r", "\t": "t", "\v": "v", "\f": "f", "\0": "0" };
/** Equal keys are one string, so that comparing them with those of hundreds of messages reads no character. */
const chainKeys = textCache<string>();
const fixedLinks = new WeakMap<RegexScript, Link>();

function escapeForRegex(text: string): string {
  return text.replace(/[\n\r\t\v\f\0.^$*+?{}[\]\\/|()]/g, (character) => `\\${controlEscapes[character] ?? character}`);
}

function replacementParts(replacement: string): RegexStep["replacement"] {
  const parts: RegexStep["replacement"] = [];
  let cursor = 0;
  for (const { 0: whole, 1: number = "0", 2: name, index } of replacement.matchAll(groupReference)) {
    parts.push(replacement.slice(cursor, index), { group: name ?? Number(number) });
    cursor = index + whole.length;
  }
  return [...parts, replacement.slice(cursor)].filter((part) => part !== "");
}

function linkOf(script: RegexScript, workspace: Workspace): Link {
  const fixed = fixedLinks.get(script);
  if (fixed) return fixed;

  const values: string[] = [];
  const expand = (text: string, transform?: (value: string) => string) => {
    if (!hasPlaceholderSyntax(text)) return text;
    const value = reveal(workspace.expand(toWorkingText(text), { item: script, transform }));
    values.push(value);
    return value;
  };
  const escaped = script.findPlaceholders === "escaped";
  const transform = escaped ? (value: string) => toWorkingText(escapeForRegex(reveal(value))) : undefined;
  const pattern = scriptPattern(script.findPlaceholders === "ignored" ? script.find : expand(script.find, transform));

  workspace.pacer.charge(10 + parsingCost(pattern.source) + script.replacement.length / 8 + script.trim.length);
  const error = syntaxErrorOf(pattern);
  const parts = replacementParts(script.replacement);
  const groups = error ? 0 : groupCount(pattern);
  const expands = parts.some((part) =>
    typeof part === "string"
      ? hasPlaceholderSyntax(part.replace(names, "_"))
      : part.group === groups + 1 || part.group === groups + 2,
  );
  const replacement = expands ? parts : parts.map((part) => (typeof part === "string" ? expand(part) : part));
  const step = { item: script.id, ...pattern, replacement, trim: script.trim.map((text) => expand(text)) };
  const key = `${identityOf(script)}${values.length > 0 ? JSON.stringify(values) : ""}`;
  const cause = { kind: "regex" as const, id: script.id, name: script.name };
  const link = { key, step, cause, expands, error };
  if (values.length === 0) fixedLinks.set(script, link);
  return link;
}

/** The chain without the scripts that would hand what they capture to a placeholder. */
export function withoutPlaceholders(chain: Chain): Chain {
  if (!chain.expands) return chain;
  return { key: `plain,${chain.key}`, links: chain.links.filter(({ expands }) => !expands), expands: false };
}

export function runsAt(script: RegexScript, stage: Stage): boolean {
  const staged = script.stage === stage || (stage !== "stored" && script.stage === "prompt-and-display");
  return staged && script.enabled && script.find !== "";
}

function scriptsOf({ globalRegexScripts, plan, speaker }: PromptInput): RegexScript[] {
  return [...globalRegexScripts, ...plan.regexScripts, ...(speaker?.regexScripts ?? [])];
}

function lowestDepth({ minDepth }: RegexScript): number {
  return minDepth !== undefined && minDepth >= -1 ? minDepth : Number.NEGATIVE_INFINITY;
}

function highestDepth({ maxDepth }: RegexScript): number {
  return maxDepth !== undefined && maxDepth >= 0 ? maxDepth : Number.POSITIVE_INFINITY;
}

/** What a script captures would become part of the code, so a template in a replacement is neither run nor sent. */
function holdsTemplate({ id: item, replacement, stage }: RegexScript, workspace: Workspace): boolean {
  if (!workspace.extensions?.ejs || !replacement.includes("<%") || !replacement.includes("%>")) return false;
  const message = "The regex script was left out, because its replacement holds a template.";
  if (stage !== "display") workspace.report({ code: "template_unsupported", severity: "warn", message, item });
  return true;
}

/** One stage's scripts in one build. */
export class Chains {
  readonly #workspace: Workspace;
  readonly #scripts: readonly RegexScript[];
  /** The depths at which the set of scripts can change. Between two of them, texts share a chain. */
  readonly #limits: readonly number[];
  readonly #links = new Map<RegexScript, Link>();
  readonly #chains: Record<Target, Chain[]> = {
    "user-input": [],
    "ai-output": [],
    "slash-command": [],
    lore: [],
    reasoning: [],
  };

  constructor(workspace: Workspace, stage: Stage) {
    this.#workspace = workspace;
    this.#scripts = scriptsOf(workspace.input).filter(
      (script) => runsAt(script, stage) && !holdsTemplate(script, workspace),
    );
    workspace.pacer.charge(this.#scripts.length);
    const limits = this.#scripts.flatMap((script) => [lowestDepth(script), Math.floor(highestDepth(script)) + 1]);
    this.#limits = [...new Set(limits)].sort((a, b) => a - b);
  }

  /** Makes the links of the scripts that hold no placeholders, pausing between them. Later builds find them made. */
  async prepare(): Promise<void> {
    for (const script of this.#scripts) {
      if (fixedLinks.has(script) || [script.find, script.replacement, ...script.trim].some(hasPlaceholderSyntax))
        continue;
      await this.#workspace.pacer.pause();
      linkOf(script, this.#workspace);
    }
  }

  /** Without a depth, the scripts' limits are ignored. */
  for(target: Target, depth?: number): Chain {
    this.#workspace.pacer.charge(this.#limits.length / 200);
    const band = depth === undefined ? 0 : this.#limits.findLastIndex((limit) => limit <= depth) + 2;
    const chains = this.#chains[target];
    const chain = chains[band] ?? this.#make(target, depth);
    chains[band] = chain;
    return chain;
  }

  #make(target: Target, depth: number | undefined): Chain {
    this.#workspace.pacer.charge(this.#scripts.length / 2);
    const links = this.#scripts
      .filter((script) => script.targets.includes(target))
      .filter((script) => depth === undefined || (depth >= lowestDepth(script) && depth <= highestDepth(script)))
      .map((script) => cached(this.#links, script, () => linkOf(script, this.#workspace)))
      .filter(({ error, step }) => {
        if (error) this.#workspace.report({ code: "regex_invalid", severity: "warn", message: error, item: step.item });
        return !error;
      });
    const joined = [this.#workspace.input.settings.messageMacros, ...links.map((link) => link.key)].join();
    const key = cached(chainKeys, joined, () => joined, this.#workspace.pacer);
    return { key, links, expands: links.some(({ expands }) => expands) };
  }
}
