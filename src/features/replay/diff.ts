import { diffArrays } from "diff";
import { mapInSlices } from "../../domain/sliced-lists.js";
import { pause } from "../../domain/time-slice.js";
import type { Source } from "../../domain/trace.js";
import type { Explanation, TurnSummary } from "./explain.js";
import { type FirstDifference, firstDifference, sourceKey } from "./first-difference.js";
import type { Described, ExplainedPrompt } from "./labels.js";
import type { Labelled } from "./names.js";
import { type DiffParts, wordDiff } from "./word-diff.js";

/** What happened to the text of one source. */
export interface SourceChange {
  source: Labelled<Source>;
  change: "added" | "removed" | "changed";
  /** It stands elsewhere among what both prompts have. Its text may be the same. */
  moved?: boolean;
  parts: DiffParts;
}

export interface PromptDiff {
  a: TurnSummary;
  b: TurnSummary;
  /** Absent when the prompts are the same. */
  first?: FirstDifference;
  changes: SourceChange[];
}

/** All the text of one source. */
interface Passage {
  source: Labelled<Source>;
  text: string;
}
type Passages = ReadonlyMap<string, Passage>;

const mostMoves = 2000;

export async function diffPrompts(a: Described<Explanation>, b: Described<Explanation>): Promise<PromptDiff> {
  return {
    a: a.prompt.turn,
    b: b.prompt.turn,
    first: firstDifference(a, b),
    changes: await sourceChanges(a.prompt, b.prompt),
  };
}

/** In the order of the second prompt, with what was removed where it stood. */
export async function sourceChanges(a: ExplainedPrompt, b: ExplainedPrompt): Promise<SourceChange[]> {
  const [before, after] = [await passagesOf(a), await passagesOf(b)];
  const moved = movedBetween(before, after);
  await pause();
  let last = "";
  const removedAfter = new Map<string, SourceChange[]>([[last, []]]);
  for (const [key, passage] of before) {
    if (!after.has(key)) removedAfter.get(last)?.push(whole("removed", passage));
    else if (!moved.has(key)) {
      last = key;
      removedAfter.set(last, []);
    }
  }
  const changes = await mapInSlices([...after], ([key, passage]): SourceChange[] => {
    const { source, text } = passage;
    const was = before.get(key)?.text;
    if (was === undefined) return [whole("added", passage)];
    const removed = removedAfter.get(key) ?? [];
    if (was === text && !moved.has(key)) return removed;
    const parts = was === text ? [{ text }] : wordDiff(was, text);
    return [{ source, change: "changed", ...(moved.has(key) && { moved: true }), parts }, ...removed];
  });
  return [...(removedAfter.get("") ?? []), ...changes.flat()];
}

/** By their keys, in the order in which they begin. */
async function passagesOf({ messages }: ExplainedPrompt): Promise<Passages> {
  const passages = new Map<string, Passage>();
  for (const { source, text } of messages.flatMap(({ spans }) => spans)) {
    if (source.kind === "layout" || !text) continue;
    await pause();
    const key = sourceKey(source);
    passages.set(key, { source, text: (passages.get(key)?.text ?? "") + text });
  }
  return passages;
}

/** Messages keep their order, so all else has moved if it follows another message, or has passed its neighbours. */
function movedBetween(before: Passages, after: Passages): Set<string> {
  const placed = (own: Passages, other: Passages) => {
    let follows = "";
    return [...own].flatMap(([key, { source }]) => {
      if (!other.has(key)) return [];
      if (source.kind !== "message") return { key, follows };
      follows = key;
      return [];
    });
  };
  const [was, is] = [placed(before, after), placed(after, before)];
  const comparator = (one: (typeof was)[number], other: typeof one) =>
    one.key === other.key && one.follows === other.follows;
  const runs = diffArrays(was, is, { comparator, maxEditLength: mostMoves }) ?? [];
  return new Set(runs.flatMap(({ added, value }) => (added ? value.map(({ key }) => key) : [])));
}

function whole(change: "added" | "removed", { source, text }: Passage): SourceChange {
  return { source, change, parts: [{ text, change }] };
}
