import type { Preset, PresetPrompt } from "../../../domain/preset.js";
import { mapInSlices } from "../../../domain/sliced-lists.js";
import { pause } from "../../../domain/time-slice.js";
import { distinctLayers, type Part, scopeIn } from "./planner.js";

/** The only order that SillyTavern reads. */
export const activeOrder = 100001;

/** The stack as one preset, with the first layer's settings. A prompt whose id is taken gets a new one. */
export async function flatten(name: string, parts: readonly [Part, ...Part[]]): Promise<Preset> {
  const listed = parts.flatMap((part) =>
    (scopeIn(part)?.entries ?? []).map((entry) => ({
      fragment: entry.fragment,
      enabled: entry.enabled,
      prompt: part.layer.preset.prompts[entry.fragment.index] as PresetPrompt,
    })),
  );
  await pause();
  // The enabled one of two namesakes keeps the id, as the id is what makes a prompt a marker or the main prompt.
  const holders = new Map(
    [...listed.toReversed(), ...listed.filter(({ enabled }) => enabled).reverse()].map((entry) => [
      entry.prompt.id,
      entry,
    ]),
  );
  const placed = await mapInSlices(listed, (entry, n) => {
    const { prompt, fragment, enabled } = entry;
    const holds = holders.get(prompt.id) === entry;
    if (!holds && prompt.marker) return [];
    const id = holds ? prompt.id : `${prompt.id}-${n}`;
    // SillyTavern drops a prompt that leaves these out, where a stack has defaults.
    const builtIn = holds && (prompt.marker || ["main", "nsfw", "jailbreak", "enhanceDefinitions"].includes(id));
    const depth = fragment.insertion.kind === "absolute" ? fragment.insertion.depth : prompt.depth;
    return { enabled, prompt: { ...prompt, id, builtIn, role: fragment.role, depth } };
  });
  const kept = placed.flat();
  return {
    ...parts[0].layer.preset,
    name,
    prompts: kept.map(({ prompt }) => prompt),
    orders: [
      { characterId: activeOrder, entries: kept.map(({ prompt, enabled }) => ({ promptId: prompt.id, enabled })) },
    ],
    regexScripts: distinctLayers(parts).flatMap(({ layer }) => layer.preset.regexScripts),
  };
}
