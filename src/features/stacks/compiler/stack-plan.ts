import { type GenerationType, generationTypeSchema } from "../../../domain/generation.js";
import type { RegexScript } from "../../../domain/regex-script.js";
import { mapInSlices } from "../../../domain/sliced-lists.js";
import { pause } from "../../../domain/time-slice.js";
import { callSettingsOf } from "../../../formats/index.js";
import { compilePreset, defaultPlan, type Plan } from "../../../prompt/index.js";
import type { Slot } from "../../../prompt/plan.js";
import type { Artifact } from "./artifact.js";
import type { Anchor, Fragment } from "./layer.js";
import { faultsOf, hasBadDepth, type Part, type Placement } from "./planner.js";

const markers: Partial<Record<Anchor, Slot["marker"]>> = {
  persona: "persona",
  "character.description": "description",
  "character.personality": "personality",
  "character.scenario": "scenario",
  "world-info.before": "loreBefore",
  "world-info.after": "loreAfter",
  "dialogue-examples": "examples",
  "chat-history": "history",
};
const overrides = new Map<string, Slot["override"]>([
  ["main", "systemPrompt"],
  ["jailbreak", "postHistoryInstructions"],
]);
const empty = { text: "", scripts: false, role: "system", place: "relative" } as const;

export interface Step {
  key: string;
  /** What a build's diagnostics call it: the fragment's id, or the entry's key where the stack has that id twice. */
  item: string;
  fragment: Fragment;
  placement: Placement;
  scripts: boolean;
  ejs?: boolean;
}

export function stepsOf({ steps }: Artifact, parts: readonly Part[]): Promise<Step[]> {
  const seen = new Set<string>();
  return mapInSlices(steps, ({ part, fragment: index, placement }, n) => {
    const { layerId, scopeId, layer } = parts[part] as Part;
    const fragment = layer.fragments[index] as Fragment;
    const key = `${layerId}:${scopeId}:${fragment.id}:${n}`;
    const item = seen.has(fragment.id) ? key : fragment.id;
    seen.add(fragment.id);
    return { key, item, fragment, placement, scripts: layer.preset.scripts, ejs: layer.preset.scripting?.ejs };
  });
}

export function rulesOf({ rules }: Artifact, parts: readonly Part[]): { layerId: string; script: RegexScript }[] {
  return rules.map(({ part, rule }) => {
    const { layerId, layer } = parts[part] as Part;
    return { layerId, script: layer.preset.regexScripts[rule] as RegexScript };
  });
}

/** A slot, and the step that it is for. The slots that every prompt needs may have none. */
export interface PlacedSlot {
  slot: Slot;
  step?: Step;
}

/** Of several layers with the same marker, main prompt or post-history prompt, the first is the one that is filled. */
export async function slotsFor(type: GenerationType, steps: readonly Step[]): Promise<PlacedSlot[]> {
  const slots: PlacedSlot[] = [];
  const taken = new Set<string>();
  for (const [index, step] of steps.entries()) {
    if (index % 256 === 0) await pause();
    const { item: id, fragment, placement, scripts, ejs } = step;
    const { name, role, insertion, triggerPolicy, anchorBinding } = fragment;
    if (triggerPolicy.length > 0 && !triggerPolicy.includes(type)) continue;
    const first = !taken.has(fragment.id);
    const marker = first && fragment.marker && anchorBinding ? markers[anchorBinding] : undefined;
    const staysPut = marker === "history" || marker === "examples";
    if (hasBadDepth(fragment) && !staysPut) continue;
    taken.add(fragment.id);

    const place = insertion.kind === "absolute" ? { depth: insertion.depth, order: insertion.order } : "relative";
    const override = first && !fragment.forbidOverrides ? overrides.get(fragment.id) : undefined;
    const anchorsNote = first && fragment.id === "main";
    if (placement !== "none" || override || anchorsNote) {
      const inHook = placement === "prependSystem" || placement === "prependContext";
      const text = inHook ? fragment.text : fragment.text.trim();
      slots.push({ step, slot: { id, name, text, scripts, ejs, role, place, override, anchorsNote } });
    }
    if (marker) slots.push({ step, slot: { ...empty, id, name, role, place: staysPut ? "relative" : place, marker } });
  }
  if (!taken.has("main")) slots.unshift({ slot: { ...empty, id: "main", anchorsNote: true } });
  if (!slots.some(({ slot }) => slot.marker === "history"))
    slots.push({ slot: { ...empty, id: "chatHistory", marker: "history" } });
  return slots;
}

/** The context size, samplers and wording are the first layer's. */
export async function planOf(artifact: Artifact, parts: readonly Part[]): Promise<Plan> {
  const steps = await stepsOf(artifact, parts);
  const [first] = parts;
  const slots = [];
  for (const type of generationTypeSchema.options)
    slots.push([type, (await slotsFor(type, steps)).map(({ slot }) => slot)]);
  const faults = faultsOf(parts).map(({ code, severity, message, fragmentId, ruleId }) => ({
    code,
    severity,
    message,
    item: fragmentId ?? ruleId,
  }));
  return {
    ...(first
      ? compilePreset({ ...first.layer.preset, prompts: [], orders: [] }, callSettingsOf(first.layer.preset))
      : defaultPlan),
    slots: Object.fromEntries(slots),
    regexScripts: rulesOf(artifact, parts).map(({ script }) => script),
    diagnostics: faults,
    scripting: [...new Set(parts.flatMap(({ layer }) => layer.preset.scripting ?? []))],
  };
}
