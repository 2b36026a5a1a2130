import type { AnyNode } from "acorn";
import type { Edit } from "./splice.js";
import { SyntaxFault, type Visit } from "./syntax-tree.js";

/** Turns the markers in one node into reads of the values, which therefore never become source. */
export function placeholderEdits({ node, parent }: Visit, draft: string, hooks: string): Edit[] {
  if (node.type !== "Identifier" && node.type !== "Literal" && node.type !== "TemplateElement") return [];
  const raw = draft.slice(node.start, node.end);
  if (raw === hooks || !raw.includes(hooks)) return [];
  const marker = new RegExp(`\\${hooks}(\\d+)\\$`, "g");
  const at = node.start + raw.indexOf(hooks);

  if (node.type === "TemplateElement") {
    return Array.from(raw.matchAll(marker), (match) => {
      const start = node.start + match.index;
      const escaped = isEscaped(draft, start) ? 1 : 0;
      return { start: start - escaped, end: start + match[0].length, text: `\${${hooks}.texts[${match[1]}]}` };
    });
  }
  if (node.type === "Identifier") {
    const [before, index, ...after] = raw.split(marker);
    if (before === "" && after.join("") === "")
      return [replace(node, parent?.node, `${hooks}.values[${index}]`, draft)];
    throw new SyntaxFault("A placeholder is a value, so it cannot be part of a name. Put it inside quotes.", at);
  }
  if (typeof node.value !== "string") {
    throw new SyntaxFault('A placeholder cannot be used in a regex literal. Write new RegExp("...") instead.', at);
  }
  const parts = node.value
    .split(marker)
    .map((part, nth) => (nth % 2 ? `${hooks}.texts[${part}]` : JSON.stringify(part)));
  return [replace(node, parent?.node, `${hooks}.same(${parts.join("+")})`, draft)];
}

function isEscaped(text: string, offset: number): boolean {
  let start = offset;
  while (text[start - 1] === "\\") start--;
  return (offset - start) % 2 === 1;
}

/** Where the grammar wants a property's name, the value goes in brackets. */
function replace(node: AnyNode, parent: AnyNode | undefined, value: string, draft: string): Edit {
  const { start, end } = node;
  if (parent?.type === "Property" && parent.shorthand) {
    throw new SyntaxFault("A placeholder is a value, so it cannot name a variable. Write key: value.", start);
  }
  if (parent && "key" in parent && "computed" in parent && parent.key === node && !parent.computed)
    return { start, end, text: `[${value}]` };
  if (parent?.type === "MemberExpression" && parent.property === node && !parent.computed) {
    const dot = parent.optional ? start : draft.lastIndexOf(".", start);
    return { start: dot, end, text: `[${value}]` };
  }
  return { start, end, text: value };
}
