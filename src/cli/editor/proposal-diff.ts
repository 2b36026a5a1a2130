import { diffLines, diffWordsWithSpace } from "diff";
import colors from "picocolors";
import type { Json, Proposal } from "../../index.js";
import { oneLine, printable } from "../terminal.js";

const contextLines = 2;
/** Past this many differences a text is shown as replaced whole, which is quick. */
const effort = { maxEditLength: 1000 };

function linesOf(value: Json): string {
  if (value === null || value === "") return "";
  return `${printable(typeof value === "string" ? value : JSON.stringify(value))}\n`;
}

function marked(sign: string, colour: (text: string) => string, text: string): string[] {
  return text
    .split("\n")
    .slice(0, -1)
    .map((line) => colour(`${sign} ${line}`));
}

/** A paragraph is one long line, so the words that differ are picked out too. */
function replacement(removed: string, added: string): string[] {
  const words = removed && added ? diffWordsWithSpace(removed, added, effort) : undefined;
  const side = (own: "added" | "removed", other: "added" | "removed") =>
    words
      ?.filter((part) => !part[other])
      .map((part) => (part[own] ? part.value.replace(/.+/g, (text) => colors.inverse(text)) : part.value))
      .join("");
  return [
    ...marked("-", colors.red, side("removed", "added") ?? removed),
    ...marked("+", colors.green, side("added", "removed") ?? added),
  ];
}

function unchanged(text: string): string[] {
  const lines = marked(" ", colors.dim, text);
  if (lines.length <= 2 * contextLines + 1) return lines;
  return [...lines.slice(0, contextLines), colors.dim("  …"), ...lines.slice(-contextLines)];
}

function fieldDiff(before: string, after: string): string[] {
  const parts = diffLines(before, after, effort);
  if (!parts) return replacement(before, after);
  return parts.flatMap((part, index) => {
    const [previous, next] = [parts[index - 1], parts[index + 1]];
    if (part.removed) return replacement(part.value, next?.added ? next.value : "");
    if (part.added) return previous?.removed ? [] : replacement("", part.value);
    return unchanged(part.value);
  });
}

export function proposalDiff({ book_name, summary, before, changes, warnings }: Proposal): string {
  const title = typeof before?.comment === "string" && before.comment ? ` (${before.comment})` : "";
  return [
    colors.bold(oneLine(`${book_name ?? "Card"}: ${summary}${title}`)),
    ...changes.flatMap((change) => [
      colors.cyan(oneLine(change.field)),
      ...fieldDiff(linesOf(change.before), linesOf(change.after)),
    ]),
    ...(changes.length === 0 ? ["It changes nothing."] : []),
    ...warnings.map((warning) => colors.yellow(`Note: ${oneLine(warning)}`)),
  ].join("\n");
}
