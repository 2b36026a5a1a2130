import { GENERATION_TYPES, type Plan, sparse, uses, vary } from "./plan.js";
import { regexScripts } from "./regex-scripts.js";
import { field, text } from "./text.js";
import { padded } from "./words.js";

export const ROLES = ["system", "user", "assistant"];
const TEXT_MARKERS = [
  "worldInfoBefore",
  "personaDescription",
  "charDescription",
  "charPersonality",
  "scenario",
  "worldInfoAfter",
];
const POST_PROCESSING = ["merge", "claude", "semi", "strict", "single", "merge_tools", "semi_tools", "strict_tools"];

export type Preset = ReturnType<typeof makePreset>;

/** All of a preset but its token limits, which depend on the rest of the case. */
export function makePreset(plan: Plan) {
  const { dice } = plan;
  const custom = uses(plan, "custom-prompts") ? dice.list(1, 5, (index) => customPrompt(plan, `p${index}`)) : [];
  const optional = [
    builtInPrompt(plan, "nsfw"),
    builtInPrompt(plan, "jailbreak"),
    ...TEXT_MARKERS.map((identifier) => ({ ...marker(identifier), ...markerOptions(plan) })),
    marker("dialogueExamples"),
    marker("chatHistory"),
  ];
  const kept = dice.subset(uses(plan, "missing-fields", 30) ? 80 : 100, optional);
  return {
    max_context_unlocked: true,
    ...utilityPrompts(plan),
    ...sparse(plan, 25, formats(plan)),
    ...sparse(plan, 15, switches(plan)),
    prompts: [builtInPrompt(plan, "main"), builtInPrompt(plan, "enhanceDefinitions"), ...kept, ...custom],
    prompt_order: promptOrder(
      plan,
      custom.map(({ identifier }) => identifier),
    ),
    extensions: { regex_scripts: regexScripts(plan, "rp") },
  };
}

function formatText(plan: Plan, label: string): string {
  return uses(plan, "formats", 70) || plan.writers.includes("format") ? field(plan, "format", label, 75) : `[${label}]`;
}

function utilityPrompts(plan: Plan) {
  const quote = plan.features.has("tight-budget") ? "" : plan.dice.pick(["", " <{{lastChatMessage}}>"]);
  return {
    impersonation_prompt: formatText(plan, "impersonate"),
    continue_nudge_prompt: `${formatText(plan, "continue")}${quote}`,
    group_nudge_prompt: formatText(plan, "nudge"),
    new_group_chat_prompt: formatText(plan, "new-group"),
  };
}

function formats(plan: Plan) {
  const around = (slot: string, ...odd: string[]) =>
    vary(plan, "formats", 70, slot, ["", " ", `${text(plan, "format", "format")}${slot}`, padded(plan, slot), ...odd]);
  return {
    new_chat_prompt: formatText(plan, "new-chat"),
    new_example_chat_prompt: formatText(plan, "new-example"),
    wi_format: around("{0}", "<lore>\n{0}\n</lore>", "{1} {0}", plan.features.has("tight-budget") ? "x" : "{0}|{0}"),
    scenario_format: around("{{scenario}}", "no scenario"),
    personality_format: around("{{personality}}", "{{char}} is {{personality}}"),
    send_if_empty: uses(plan, "formats", 50) ? field(plan, "format", "if-empty") : "",
  };
}

function switches(plan: Plan) {
  const { dice } = plan;
  return {
    ...(uses(plan, "names", 8)
      ? { names_in_completion: true }
      : { names_behavior: vary(plan, "names", 90, 0, [-1, 1, 1, 2, 2]) }),
    squash_system_messages: uses(plan, "squash"),
    continue_prefill: dice.chance(40),
    continue_postfix: dice.pick([" ", "", "\n\n"]),
    assistant_prefill: dice.pick(["", "", "prefill"]),
    custom_prompt_post_processing: vary(plan, "post-processing", 100, "", POST_PROCESSING),
  };
}

function marker(identifier: string) {
  return { identifier, name: identifier, system_prompt: true, marker: true };
}

function markerOptions(plan: Plan) {
  return { role: vary(plan, "odd-order", 25, undefined, ROLES), ...placement(plan, 12) };
}

function builtInPrompt(plan: Plan, identifier: string) {
  return {
    identifier,
    name: identifier,
    system_prompt: true,
    role: vary(plan, "odd-order", 25, "system", ROLES),
    content: field(plan, "preset", identifier, identifier === "nsfw" ? 40 : 88),
    forbid_overrides: vary(plan, "overrides", 30, undefined, [true, false]),
    ...placement(plan, 15),
  };
}

function customPrompt(plan: Plan, identifier: string) {
  const { dice } = plan;
  const outlets = uses(plan, "lore", 30) && !plan.features.has("tight-budget") ? "{{outlet::deck}}" : "";
  return {
    identifier,
    name: identifier,
    ...sparse(plan, 12, {
      system_prompt: vary(plan, "odd-order", 10, false, [true, null]),
      role: dice.pick(["system", ...ROLES]),
      content: `${field(plan, "preset", identifier)}${outlets}`,
      enabled: dice.maybe(20, dice.chance(50)),
    }),
    ...placement(plan, 55),
  };
}

function placement(plan: Plan, inChatPercent: number) {
  const { dice } = plan;
  const injection_trigger = uses(plan, "odd-order", 15) ? dice.subset(50, GENERATION_TYPES) : undefined;
  if (!uses(plan, "injections", inChatPercent)) return { injection_trigger };
  return {
    injection_trigger,
    injection_position: 1,
    injection_depth: vary(plan, "missing-fields", 20, depth(plan), [null, undefined, -1, 10001]),
    injection_order: dice.pick([100, 100, 100, undefined, 0, 20, 101]),
  };
}

/** Mostly a few small depths, so that injections collide. */
export function depth(plan: Plan): number {
  return plan.dice.pick([0, 0, 1, 1, 1, 2, 2, 4, 30]);
}

function promptOrder(plan: Plan, custom: string[]) {
  const { dice } = plan;
  const usual = ["main", ...TEXT_MARKERS, "enhanceDefinitions", "nsfw", "dialogueExamples", "chatHistory", "jailbreak"];
  const identifiers = uses(plan, "odd-order", 60) ? dice.shuffled([...usual, "unknown"]) : usual;
  for (const identifier of custom) identifiers.splice(dice.int(0, identifiers.length), 0, identifier);
  const isOdd = (identifier: string) => uses(plan, "odd-order", identifier === "chatHistory" ? 4 : 12);
  const order = identifiers
    .filter((identifier) => !isOdd(identifier))
    .map((identifier) => ({
      identifier,
      enabled: identifier === "enhanceDefinitions" ? dice.chance(15) : !isOdd(identifier),
    }));
  const current = { character_id: 100001, order };
  const old = { character_id: 100000, order: order.toReversed() };
  return vary(
    plan,
    "odd-order",
    25,
    [current],
    [[old, current], [{ character_id: "100001", order }], [old], order, []],
  );
}
