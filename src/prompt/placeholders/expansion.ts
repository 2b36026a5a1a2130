import type { Derived, Segment } from "../lineage.js";
import { escapeMark, reveal, sealStart } from "../sealed-text.js";
import { type CardReader, type Environment, type Pass, type PassOptions, takes } from "./definition.js";
import { type Placeholder, type Template, templateOf } from "./template.js";
import { isTruthy, resolveShorthand } from "./variable-placeholders.js";
import { elseMark, vocabulary } from "./vocabulary.js";

const trimMark = /\{\{trim\}\}/i;
const longestLabel = 200;
const variableReference = /^([.$])([a-z](?:[\w-]*\w)?)$/i;

/** A body loses the indentation of its first line on every line, and is trimmed. */
function dedent(text: string): string {
  const start = text.length - text.trimStart().length;
  const indent = /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", start) + 1, start))?.[0].length;
  if (!indent) return text.trim();
  const lines = text
    .split("\n")
    .map((line) => (/^[ \t]*$/.test(line.slice(0, indent)) ? line.slice(indent) : line.trimStart()));
  return lines.join("\n").trim();
}

function withoutFinalBreaks(text: string): string {
  let end = text.length;
  while (text[end - 1] === "\n") end -= text[end - 2] === "\r" ? 2 : 1;
  return text.slice(0, end);
}

function applyTrims(text: string): string {
  const parts = text.split(trimMark);
  const trimmed = parts.map((part, index) => {
    const rest = index > 0 ? part.replace(/^(?:\r?\n)+/, "") : part;
    return index < parts.length - 1 ? withoutFinalBreaks(rest) : rest;
  });
  return trimmed.join("");
}

function endPass(text: string): string {
  const unescaped = text.includes("\\") ? text.replace(/\\([{}])/g, "$1") : text;
  const trimmed = unescaped.includes("{{") ? applyTrims(unescaped) : unescaped;
  return trimmed.includes(elseMark) ? trimmed.replaceAll(elseMark, "") : trimmed;
}

/** One pass over one text: left to right, arguments first, and no result is scanned again. */
export class Expansion implements Pass {
  readonly environment: Environment;
  readonly options: PassOptions;
  readonly source: string;
  readonly card: CardReader | undefined;
  #borrowed: Derived | undefined;

  constructor(source: string, environment: Environment, options: PassOptions, card: CardReader | undefined) {
    this.source = source;
    this.environment = environment;
    this.options = options;
    this.card = card;
  }

  run(): string {
    return endPass(this.#render(templateOf(this.source, this.environment.pacer), this.options.segments));
  }

  borrow(derived: Derived | undefined): string {
    this.#borrowed = derived;
    return derived?.text ?? "";
  }

  #render(template: Template, segments?: Segment[]): string {
    const { meter, pacer, input, recorder } = this.environment;
    // Each level of nesting is parsed anew.
    if (template.offset > 0) pacer.chargeText(template.source);
    let text = "";
    let cursor = 0;
    for (const node of template.nodes) {
      if (typeof node === "string") {
        text += node;
        segments?.push({ text: node, at: template.offset + cursor, copied: true });
        continue;
      }
      const inner = segments && node.tag.name === "if" ? [] : undefined;
      recorder?.placeholders.open();
      const value = meter.nested(() => this.#resolve(node, template, inner));
      recorder?.placeholders.close(labelOf(node, template), this.options.item?.id, value, segments !== undefined);
      meter.spend(1, value.length);
      const placed = node.followsOpenTag && input.settings.messageMacros === "names" ? sealStart(value) : value;
      segments?.push({ ...segmentOf(node, template, placed), inner, borrowed: this.#borrowed });
      this.#borrowed = undefined;
      text += placed;
      cursor = node.end;
    }
    return text;
  }

  #resolve(node: Placeholder, within: Template, inner: Segment[] | undefined): string {
    const { tag, definition, args, body } = node;
    const [first, second = body] = args;
    if (tag.variable) {
      const operand = () => (first ? this.#render(first).trim() : "");
      return resolveShorthand(this, tag.name, tag.variable.key, tag.variable.operator, operand);
    }
    if (tag.name === "if") {
      const complete = first && second && args.length + (body ? 1 : 0) === 2;
      if (!complete) return within.source.slice(node.start, node.end);
      this.environment.pacer.chargeText(second.source);
      const branch = second.branches[this.#holds(first) ? 0 : 1];
      return this.#transformed(branch ? this.#shaped(endPass(this.#render(branch, inner)), node) : "");
    }
    const values = args.map((argument) => this.#render(argument));
    if (body) values.push(this.#shaped(this.#render(body), node));
    let value: string | undefined;
    if (tag.name === "trim" && body) value = values[0];
    else if (!definition) value = values.length === 0 ? this.options.locals?.get(tag.name)?.(this) : undefined;
    else if (takes(definition, values.length)) value = definition.resolve(this, values, within.offset + node.start);
    return value === undefined ? unresolved(node, within, values) : this.#transformed(value);
  }

  #transformed(value: string): string {
    return this.options.transform?.(value) ?? value;
  }

  #shaped(body: string, { tag }: Placeholder): string {
    return tag.flags.includes("#") ? body : dedent(body);
  }

  #holds(condition: Template): boolean {
    const negation = /^!\s*/.exec(condition.source)?.[0] ?? "";
    const text = endPass(this.#render(condition).slice(negation.length));
    return isTruthy(this.#dereference(text) ?? text) === (negation === "");
  }

  /** A condition may be a variable, or the bare name of a placeholder. */
  #dereference(text: string): string | undefined {
    const [, sigil, key] = variableReference.exec(text) ?? [];
    if (sigil && key) return resolveShorthand(this, sigil, key);
    const definition = vocabulary.get(text.trim().toLowerCase());
    const value = definition?.min === 0 ? definition.resolve(this, [], 0) : undefined;
    if (value) this.environment.pacer.chargeText(value);
    return value && endPass(value);
  }
}

/** What a placeholder made. One that stayed as text made nothing, and a macro block is named when it has run. */
function segmentOf(node: Placeholder, within: Template, text: string): Segment {
  const { source, offset } = within;
  const at = offset + node.start;
  if (text === source.slice(node.start, node.end)) return { text, at, copied: true };
  if (node.tag.name === escapeMark) return { text, at };
  return { text, at, cause: { kind: "placeholder", id: labelOf(node, within) } };
}

function labelOf({ start, tag }: Placeholder, { source }: Template): string {
  return reveal(source.slice(start, tag.end)).slice(0, longestLabel);
}

/** A placeholder that means nothing stays as text, with its arguments expanded. */
function unresolved({ tag, body }: Placeholder, { source }: Template, values: readonly string[]): string {
  let text = "";
  let cursor = tag.start;
  for (const [index, { start, end }] of tag.args.entries()) {
    text += source.slice(cursor, start) + values[index];
    cursor = end;
  }
  // Deliberate, as in SillyTavern: of the closing tag only the last braces are left.
  return text + source.slice(cursor, tag.end) + (body?.source ? `${values.at(-1)}}}` : "");
}
