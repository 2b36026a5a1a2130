import { mapInSlices } from "../../../domain/sliced-lists.js";
import type { Layer } from "./layer.js";

/** One part of a layer that differs between two versions. */
export interface LayerDifference {
  /** `settings`, `rules`, `scope <id>`, `fragment <id>` or `rule <id>`. */
  part: string;
  change: "added" | "removed" | "changed";
  /** Unified diff hunks. */
  diff: string;
}

const fields = (values: object) =>
  Object.entries(values).flatMap(([key, value]) =>
    value === undefined || key === "foreign" ? [] : `${key}: ${JSON.stringify(value)}`,
  );

async function partsOf({ preset, scopes }: Layer): Promise<Map<string, string>> {
  const { prompts, orders: _orders, regexScripts, regexSource: _source, texts, samplers, ...settings } = preset;
  const parts: [string, string[]][] = [
    ["settings", fields({ ...settings, ...texts, ...samplers })],
    ...scopes.map(({ id, entries }): [string, string[]] => [
      `scope ${id}`,
      entries.map(({ fragment, enabled }) => `[${enabled ? "x" : " "}] ${fragment.id}`),
    ]),
    ...(await mapInSlices(prompts, ({ id, text, ...rest }): [string, string[]] => [
      `fragment ${id}`,
      [...fields(rest), "", text],
    ])),
    ["rules", regexScripts.map(({ id }) => id)],
    ...(await mapInSlices(regexScripts, ({ id, ...rest }): [string, string[]] => [`rule ${id}`, fields(rest)])),
  ];
  return new Map(
    await mapInSlices(parts, ([name, lines]) => [name, lines.map((line) => `${line}\n`).join("")] as const),
  );
}

/** Past this many changed lines, a part is shown as replaced whole: the search takes time by their square. */
const maxEditLength = 2000;

export async function diffLayers(before: Layer, after: Layer): Promise<LayerDifference[]> {
  const { structuredPatch } = await import("diff");
  const [old, now] = [await partsOf(before), await partsOf(after)];
  const differences = await mapInSlices([...new Set([...old.keys(), ...now.keys()])], (part): LayerDifference[] => {
    const [from, to] = [old.get(part), now.get(part)];
    if (from === to) return [];
    const hunks = structuredPatch("", "", from ?? "", to ?? "", "", "", { context: 2, maxEditLength })?.hunks;
    const whole = (text = "", sign = "") =>
      text
        .split("\n")
        .slice(0, -1)
        .map((line) => sign + line);
    const lines = hunks?.flatMap((hunk) => [
      `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
      ...hunk.lines,
    ]) ?? [...whole(from, "-"), ...whole(to, "+")];
    const change = (from === undefined && "added") || (to === undefined && "removed") || "changed";
    return [{ part, change, diff: lines.join("\n") }];
  });
  return differences.flat();
}
