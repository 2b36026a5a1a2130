import { createRequire } from "node:module";
import type { SourceRange } from "../../domain/script-runner.js";
import { helperMacroName } from "../../domain/scripting.js";
import { textBytes } from "../../domain/weight.js";
import { cached, textCache } from "../caches.js";
import type { Pacer } from "../pacer.js";
import { takes } from "../placeholders/definition.js";
import { outermost, scanTags, type Tag } from "../placeholders/tags.js";
import { Template } from "../placeholders/template.js";
import { vocabulary } from "../placeholders/vocabulary.js";
import { escapeMark, toWorkingText } from "../sealed-text.js";

/** The code of one block, without its `<%` and `%>`. */
export interface CodeRange extends SourceRange {
  readonly placeholders: readonly SourceRange[];
}

/** An item's text with its macro blocks taken out. */
export interface Outline {
  /** Working text, in which a placeholder stands for each pre-gen block. */
  readonly text: string;
  readonly pre: readonly CodeRange[];
  readonly post: readonly CodeRange[];
  /** Where the first `<%` that nothing closes stands. It is text. */
  readonly unclosed: number | undefined;
}

/** Each block that is not JavaScript may cost a scan to the end of the text, so only so many get one. */
const maxUnreadableBlocks = 16;
const outlines = textCache<Outline>(({ text, pre, post }) => textBytes(text) + 200 * (pre.length + post.length));

/** In code, `{{` is often just two braces, so only a well-formed use of a known name is a placeholder. */
function isPlaceholder({ name, variable, args }: Tag, hasBody = false): boolean {
  const definition = vocabulary.get(name);
  if (!definition || name === escapeMark) return Boolean(variable?.key);
  return takes(definition, args.length + Number(hasBody));
}

const require = createRequire(import.meta.url);

/** Blanks out placeholders, whose arguments may hold quotes that are not JavaScript's. */
function maskPlaceholders(source: string): string {
  const tags = outermost(scanTags(source).filter((tag) => isPlaceholder(tag)));
  let masked = "";
  for (const { start, end } of tags) {
    if (!/<%|%>/.test(source.slice(start, end)))
      masked += source.slice(masked.length, start).padEnd(end - masked.length, "_");
  }
  return masked + source.slice(masked.length);
}

/** The first `closer` outside any string, template, comment or regex; -1 if the code cannot be read that far. */
function closerInCode(source: string, from: number, closer: string): number {
  // Loaded here, as most commands never meet a macro.
  const { tokenizer, tokTypes } = require("acorn") as typeof import("acorn");
  const code = source.slice(from);
  try {
    for (const { type, start } of tokenizer(code, { ecmaVersion: "latest" })) {
      if (type === tokTypes.modulo && code.startsWith(closer, start)) return from + start;
    }
  } catch {
    // The sandbox reports the syntax error.
  }
  return -1;
}

export function placeholdersIn(source: string, { start, end }: SourceRange, withHelperMacros = false): SourceRange[] {
  return new Template(source.slice(start, end)).nodes.flatMap((node) =>
    typeof node !== "string" &&
    (isPlaceholder(node.tag, node.body !== undefined) || (withHelperMacros && helperMacroName.test(node.tag.name)))
      ? [{ start: start + node.start, end: start + node.end }]
      : [],
  );
}

function readOutline(source: string): Outline {
  const masked = maskPlaceholders(source);
  const lastClosers = { "%>": source.lastIndexOf("%>"), "%%>": source.lastIndexOf("%%>") };
  const pre: CodeRange[] = [];
  const post: CodeRange[] = [];
  let unclosed: number | undefined;
  let unreadable = 0;
  let text = "";
  let cursor = 0;
  for (let open = source.indexOf("<%"); open >= 0; open = source.indexOf("<%", Math.max(cursor, open + 2))) {
    const closer = source[open + 2] === "%" ? "%%>" : "%>";
    const start = open + closer.length;
    if (lastClosers[closer] < start) {
      unclosed ??= open;
      continue;
    }
    let end = unreadable < maxUnreadableBlocks ? closerInCode(masked, start, closer) : -1;
    if (end < 0) {
      unreadable++;
      end = source.indexOf(closer, start);
    }
    text += toWorkingText(source.slice(cursor, open));
    cursor = end + closer.length;
    if (closer === "%%>") {
      post.push({ start, end, placeholders: [] });
    } else {
      text += `{{${escapeMark}::${pre.length}}}`;
      pre.push({ start, end, placeholders: placeholdersIn(source, { start, end }) });
    }
  }
  return { text: text + toWorkingText(source.slice(cursor)), pre, post, unclosed };
}

/** Undefined for a text without `<%`. */
export function outlineOf(source: string, job?: Pacer): Outline | undefined {
  return source.includes("<%") ? cached(outlines, source, readOutline, job) : undefined;
}
