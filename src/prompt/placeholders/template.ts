import { LorelogError } from "../../domain/errors.js";
import type { SourceRange } from "../../domain/script-runner.js";
import { textBytes } from "../../domain/weight.js";
import { cached, textCache } from "../caches.js";
import type { Pacer } from "../pacer.js";
import { leavesTagOpen } from "../sealed-text.js";
import { type Definition, takes } from "./definition.js";
import { buildAllowance, maxNesting } from "./meter.js";
import { outermost, scanTags, type Tag } from "./tags.js";
import { vocabulary } from "./vocabulary.js";

/** A placeholder as it stands in a template. With a body, the range includes that and the closing tag. */
export interface Placeholder extends SourceRange {
  readonly tag: Tag;
  readonly definition: Definition | undefined;
  readonly args: readonly Template[];
  readonly body: Template | undefined;
  readonly followsOpenTag: boolean;
}

function isCloser(tag: Tag): boolean {
  return !tag.variable && tag.flags.includes("/");
}

/** Read as no closer, `{{///}}` is a comment that holds a slash. */
function argumentsOf(tag: Tag): readonly SourceRange[] {
  return tag.name === "//" && isCloser(tag) && tag.args.length === 0 ? [{ start: tag.end, end: tag.end }] : tag.args;
}

function acceptsBody({ name, args }: Tag): boolean {
  const definition = vocabulary.get(name);
  return !definition || (definition.max !== Number.POSITIVE_INFINITY && takes(definition, args.length + 1));
}

/** Finds each opening tag's closer. One that has no room for a body still takes a closer that is left over. */
function pairTags(tags: readonly Tag[]): Map<Tag, Tag> {
  const closers = new Map<Tag, Tag>();
  if (!tags.some(isCloser)) return closers;
  const waiting = new Map<string, { open: Tag[]; full: Tag[]; nextFull: number }>();
  for (const tag of tags) {
    if (tag.variable) continue;
    const same = cached(waiting, tag.name, () => ({ open: [], full: [], nextFull: 0 }));
    if (!isCloser(tag)) {
      (acceptsBody(tag) ? same.open : same.full).push(tag);
      continue;
    }
    const opener = same.open.pop() ?? (same.nextFull < same.full.length ? same.full[same.nextFull++] : undefined);
    if (opener) closers.set(opener, tag);
  }
  return closers;
}

/** Each level of nesting is scanned anew, so without this a long, deep text would take a minute to reach another limit. */
const mostNestedTags = 100_000;

/** Text with placeholders. Each level is parsed on first use and kept. */
export class Template {
  readonly source: string;
  /** Where it starts in the outermost template. */
  readonly offset: number;
  readonly #pairs: boolean;
  /** The nested tags that the scans of the levels around it found. */
  readonly #tagsAbove: number;
  #tags = 0;
  #nodes: (string | Placeholder)[] | undefined;
  #branches: readonly [Template, Template | undefined] | undefined;

  constructor(source: string, offset = 0, pairs = true, tagsAbove = 0) {
    this.#tagsAbove = tagsAbove;
    this.source = source;
    this.offset = offset;
    this.#pairs = pairs;
  }

  get nodes(): readonly (string | Placeholder)[] {
    this.#nodes ??= this.source.includes("{{") ? this.#parse() : [this.source];
    return this.#nodes;
  }

  /** The parts before and after its own `{{else}}`. */
  get branches(): readonly [Template, Template | undefined] {
    if (this.#branches) return this.#branches;
    let depth = 0;
    const divider = this.#scan().find((tag) => {
      if (tag.name === "if") depth += isCloser(tag) ? -1 : Number(tag.args.length === 1);
      return tag.name === "else" && depth === 0;
    });
    this.#branches = divider
      ? [this.#part({ start: 0, end: divider.start }), this.#part({ start: divider.end, end: this.source.length })]
      : [this, undefined];
    return this.#branches;
  }

  #part({ start, end }: SourceRange, pairs = true): Template {
    return new Template(this.source.slice(start, end), this.offset + start, pairs, this.#tagsAbove + this.#tags);
  }

  #scan(): Tag[] {
    if (this.#tagsAbove > mostNestedTags) {
      const limit = `the limit of ${maxNesting}, or are over ${mostNestedTags} when each counts once for every level`;
      throw new LorelogError("limit_exceeded", `Placeholders are nested deeper than ${limit}. Simplify the text.`);
    }
    const tags = scanTags(this.source, buildAllowance.placeholders);
    // Parsed, millions of them would be more than a heap holds.
    if (tags.length > buildAllowance.placeholders) {
      const limit = `the limit of ${buildAllowance.placeholders} placeholders`;
      throw new LorelogError("limit_exceeded", `One text holds more than ${limit}. Shorten or simplify the text.`);
    }
    const outer = outermost(tags);
    this.#tags = tags.length - outer.length;
    return outer;
  }

  #parse(): (string | Placeholder)[] {
    const tags = this.#scan();
    const closers = pairTags(this.#pairs ? tags : []);
    const nodes: (string | Placeholder)[] = [];
    let cursor = 0;
    for (const tag of tags) {
      const closer = closers.get(tag);
      if (tag.start < cursor || (this.#pairs && isCloser(tag)) || (closer && !acceptsBody(tag))) continue;
      const before = this.source.slice(cursor, tag.start);
      if (before) nodes.push(before);
      cursor = (closer ?? tag).end;
      nodes.push({
        start: tag.start,
        end: cursor,
        tag,
        definition: vocabulary.get(tag.name),
        // Deliberate, as in SillyTavern: the value of a shorthand cannot hold a block. A closer in it is a tag like any.
        args: argumentsOf(tag).map((range) => this.#part(range, !tag.variable)),
        body: closer && this.#part({ start: tag.end, end: closer.start }),
        followsOpenTag: leavesTagOpen(before),
      });
    }
    if (cursor < this.source.length) nodes.push(this.source.slice(cursor));
    return nodes;
  }
}

const syntax = /\{\{|\\[{}]|<(?:user|bot|char|group|charifnotgroup)>/i;
const oldNames = /<(user|bot|char|group|charifnotgroup)>/gi;
const oldTimeOffset = /\{\{time_(UTC[+-]\d+)\}\}/gi;
/** About the bytes that a parsed placeholder takes, and each of its arguments. */
const nodeBytes = 500;
const templates = textCache<Template>(({ source }, text) => {
  let bytes = nodeBytes + (source === text ? 0 : textBytes(source));
  for (const _ of source.matchAll(/\{\{|::/g)) bytes += nodeBytes;
  return bytes;
});

/** False means that a pass would leave the text as it is. */
export function hasPlaceholderSyntax(text: string): boolean {
  // `includes` is many times quicker than the regex, and settles most texts.
  return text.includes("{{") || ((text.includes("<") || text.includes("\\")) && syntax.test(text));
}

function modernise(text: string): string {
  return text
    .replace(oldNames, (_, name: string) => `{{${name.toLowerCase() === "bot" ? "char" : name.toLowerCase()}}}`)
    .replace(oldTimeOffset, "{{time::$1}}");
}

export function templateOf(text: string, job?: Pacer): Template {
  return cached(templates, text, () => new Template(modernise(text)), job);
}
