import type { SourceRange } from "../../domain/script-runner.js";

export interface Edit extends SourceRange {
  text: string;
}

export interface Spliced {
  text: string;
  /** Where an offset was before the edits. All of an edit's text maps to the edit's start. */
  originOf(offset: number): number;
}

/** Applies edits that do not overlap. Those at one place keep their order. */
export function splice(original: string, edits: Edit[]): Spliced {
  const placed: { at: number; edit: Edit }[] = [];
  let text = "";
  let copied = 0;
  for (const edit of edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    text += original.slice(copied, edit.start);
    placed.push({ at: text.length, edit });
    text += edit.text;
    copied = edit.end;
  }
  return {
    text: text + original.slice(copied),
    originOf(offset) {
      const last = placed.findLast(({ at }) => at <= offset);
      if (!last) return offset;
      const beyond = offset - last.at - last.edit.text.length;
      return beyond < 0 ? last.edit.start : last.edit.end + beyond;
    },
  };
}
