import type { MacroBlock, MacroItem, SourceRange } from "../../domain/script-runner.js";
import { type Edit, type Spliced, splice } from "./splice.js";
import { parseBody } from "./syntax-tree.js";

/**
 * Joins an item's blocks into one program. The text between blocks becomes a call, a block that is one expression
 * inserts its value, and each placeholder becomes a marker: a word that is valid both inside and outside quotes.
 */
export function draftProgram({ source, blocks }: MacroItem, hooks: string): Spliced {
  const edits: Edit[] = [{ start: 0, end: blocks[0]?.start ?? source.length, text: ";" }];
  let count = 0;
  for (const [index, block] of blocks.entries()) {
    const markers = block.placeholders.map(({ start, end }) => ({ start, end, text: `${hooks}${count++}$` }));
    const code = splice(
      source.slice(block.start, block.end),
      markers.map(({ start, end, text }) => ({ start: start - block.start, end: end - block.start, text })),
    );
    const expression = soleExpression(code.text);
    if (expression) {
      const start = block.start + code.originOf(expression.start);
      const end = block.start + code.originOf(expression.end);
      edits.push({ start, end: start, text: `${hooks}.insert((` }, { start: end, end, text: "))" });
    }
    const next = blocks[index + 1];
    const gap = !next || joinsStatement(source, block, next) ? "\n" : `\n;${hooks}.gap(${index});`;
    edits.push(...markers, { start: block.end, end: next?.start ?? source.length, text: gap });
  }
  return splice(source, edits);
}

function soleExpression(code: string): SourceRange | undefined {
  // At the start of a statement, a brace would open a block rather than an object.
  const prefix = /^\s*\{/.test(code) ? "0," : "";
  try {
    const [first, ...others] = parseBody(prefix + code).body.filter(({ type }) => type !== "EmptyStatement");
    if (first?.type !== "ExpressionStatement" || others.length > 0) return undefined;
    return { start: first.expression.start, end: first.expression.end - prefix.length };
  } catch {
    // It opens or closes something in another block, or is wrong; parsing the whole item will tell.
    return undefined;
  }
}

/** No statement may stand before `else` or a first `case`, so blank text there is dropped. */
function joinsStatement(source: string, block: MacroBlock, next: MacroBlock): boolean {
  if (!/^%+>\s*<%+$/.test(source.slice(block.end, next.start))) return false;
  const before = source.slice(block.start, block.end).trimEnd();
  const after = source.slice(next.start, next.end).trimStart();
  return /^(else|catch|finally)\b/.test(after) || (/^(case|default)\b/.test(after) && before.endsWith("{"));
}
