import type { SourceRange } from "../../domain/script-runner.js";
import { textBytes } from "../../domain/weight.js";
import { cached, textCache } from "../caches.js";
import { type CodeRange, placeholdersIn } from "../macros/blocks.js";
import type { Pacer } from "../pacer.js";
import { escapeMark, toWorkingText } from "../sealed-text.js";

/** One EJS tag. The range is its code, which is empty for a comment and for the marks at the ends of an item. */
export interface TemplateTag extends CodeRange {
  readonly prints?: boolean;
  /** `<%_` */
  readonly trimsBefore?: boolean;
  /** What `-%>` or `_%>` drops from the start of the text after it. */
  readonly trimsAfter?: RegExp;
}

/** An EJS item's text with its tags taken out. */
export interface TemplateOutline {
  /** Working text, in which a placeholder stands for each tag. */
  readonly text: string;
  /** A tag or a mark is at each end of the item, so that all of it can be left out when it fails. */
  readonly tags: readonly TemplateTag[];
  /** Where a `<%` that nothing closes stands. */
  readonly unclosed?: number;
}

const outlines = textCache<TemplateOutline>(({ text, tags }) => textBytes(text) + 200 * tags.length);
const trims: Record<string, RegExp> = { "-": /^\r?\n/, _: /^[ \t]*(\r?\n)?/ };
const oldName = /<(?:user|bot|char)>/gi;

const literal = (text: string) => toWorkingText(text).replaceAll("<%%", "<%").replaceAll("%%>", "%>");
const mark = (at: number): TemplateTag => ({ start: at, end: at, placeholders: [] });

/** The `%>` that balances the tag whose code starts at `from`; -1 for none. Strings are not heeded, as in EJS. */
function closerAfter(source: string, from: number): number {
  const delimiters = /<%%|%%>|<%|%>/g;
  delimiters.lastIndex = from;
  for (let depth = 1, match = delimiters.exec(source); match; match = delimiters.exec(source)) {
    if (match[0].length === 2) depth += match[0] === "<%" ? 1 : -1;
    if (depth === 0) return match.index;
  }
  return -1;
}

function placeholdersOf(source: string, range: SourceRange): SourceRange[] {
  const named = placeholdersIn(source, range, true);
  const old = Array.from(source.slice(range.start, range.end).matchAll(oldName), ({ 0: name, index }) => ({
    start: range.start + index,
    end: range.start + index + name.length,
  })).filter(({ start }) => !named.some((outer) => outer.start <= start && start < outer.end));
  return [...named, ...old].sort((a, b) => a.start - b.start);
}

function tagAt(source: string, open: number, close: number): TemplateTag {
  const kind = /[-=_#]/.exec(source.charAt(open + 2))?.[0] ?? "";
  const start = open + 2 + kind.length;
  const trimsAfter = close > start ? trims[source.charAt(close - 1)] : undefined;
  const range = { start, end: kind === "#" ? start : close - (trimsAfter ? 1 : 0) };
  const prints = kind === "-" || kind === "=";
  return { ...range, placeholders: placeholdersOf(source, range), prints, trimsBefore: kind === "_", trimsAfter };
}

function readOutline(source: string): TemplateOutline {
  const tags: TemplateTag[] = [];
  const [first, last] = [source.length - source.trimStart().length, source.trimEnd().length];
  let [text, cursor] = ["", 0];
  const add = (tag: TemplateTag, open: number, end: number) => {
    text += `${literal(source.slice(cursor, open))}{{${escapeMark}::${tags.length}}}`;
    tags.push(tag);
    cursor = end;
  };
  const opener = /<%(?!%)/g;
  for (let match = opener.exec(source); match; match = opener.exec(source)) {
    const close = closerAfter(source, match.index + 2);
    if (close < 0) return { text: "", tags: [], unclosed: match.index };
    if (tags.length === 0 && match.index > first) add(mark(first), first, first);
    add(tagAt(source, match.index, close), match.index, close + 2);
    opener.lastIndex = cursor;
  }
  if (tags.length > 0 && cursor < last) add(mark(last), last, last);
  return { text: text + literal(source.slice(cursor)), tags };
}

/** Undefined for a text without EJS. */
export function templateOutlineOf(source: string, job?: Pacer): TemplateOutline | undefined {
  return source.includes("<%") || source.includes("%%>") ? cached(outlines, source, readOutline, job) : undefined;
}
