import { VARIABLE_NAMES, VARIABLE_VALUES } from "./placeholders.js";
import { type Plan, uses, vary } from "./plan.js";
import { depth } from "./preset.js";
import { regexScripts } from "./regex-scripts.js";
import { field } from "./text.js";

export function makeSettings(plan: Plan) {
  return {
    worldInfo: uses(plan, "lore") ? loreSettings(plan) : undefined,
    ...(uses(plan, "note") && noteSettings(plan)),
    variables: variables(plan),
    globalVariables: variables(plan),
    globalRegex: regexScripts(plan, "rg"),
    powerUser: {
      pin_examples: vary(plan, "examples", 35, undefined, [true]),
      strip_examples: vary(plan, "examples", 10, undefined, [true]),
      prefer_character_prompt: vary(plan, "overrides", 15, undefined, [false]),
      prefer_character_jailbreak: vary(plan, "overrides", 15, undefined, [false]),
    },
  };
}

function loreSettings(plan: Plan) {
  const { dice } = plan;
  return {
    world_info_depth: dice.maybe(50, dice.pick([0, 1, 3, 4, 10])),
    world_info_budget: vary(plan, "lore-budget", 30, undefined, [1, 2, 100]),
    world_info_budget_cap: uses(plan, "lore-budget", 80) ? dice.int(8, 70) : undefined,
    world_info_include_names: vary(plan, "lore-keys", 30, undefined, [false]),
    world_info_case_sensitive: vary(plan, "lore-keys", 30, undefined, [true]),
    world_info_match_whole_words: vary(plan, "lore-keys", 40, undefined, [false]),
    world_info_character_strategy: vary(plan, "lore-sources", 70, undefined, [0, 2]),
    world_info_use_group_scoring: vary(plan, "lore-groups", 40, undefined, [true]),
    world_info_recursive: dice.chance(plan.features.has("lore-recursion") ? 80 : 40),
    world_info_max_recursion_steps: vary(plan, "lore-recursion", 25, undefined, [1, 2, 3]),
    world_info_min_activations: vary(plan, "lore-recursion", 35, undefined, [1, 3, 8]),
    world_info_min_activations_depth_max: vary(plan, "lore-recursion", 25, undefined, [2, 3, 5]),
  };
}

function noteSettings(plan: Plan) {
  const { dice } = plan;
  const characterNote = {
    name: plan.speaker.stem,
    prompt: field(plan, "note", "character-note"),
    useChara: dice.chance(80),
    position: dice.int(0, 2),
  };
  return {
    authorsNote: dice.thinned(20, {
      prompt: field(plan, "note", "note"),
      interval: dice.pick([1, 1, 1, 1, 0, 2, 3]),
      position: dice.int(0, 2),
      depth: depth(plan),
      role: dice.int(0, 2),
    }),
    noteSettings: {
      default: field(plan, "note", "default-note", 40),
      allowWIScan: dice.chance(40),
      chara: dice.subset(40, [characterNote]),
    },
  };
}

function variables(plan: Plan) {
  if (!uses(plan, "variables", 75)) return undefined;
  const { dice } = plan;
  const values = [...VARIABLE_VALUES, 0, 5, 2.5, " 3 ", " ", "{{char}}"];
  return Object.fromEntries(dice.subset(40, VARIABLE_NAMES).map((name) => [name, dice.pick(values)]));
}

export function makePersona(plan: Plan) {
  const { dice } = plan;
  const positions = plan.features.has("turns") ? [0, 2, 3, 9] : [0, 2, 3, 4, 4, 9];
  return {
    name: plan.user,
    description: field(plan, "persona", "persona", 75),
    ...(uses(plan, "persona") && { position: dice.pick(positions), depth: depth(plan), role: dice.int(0, 2) }),
  };
}

export function groupSettings(plan: Plan, members: string[]) {
  const { dice } = plan;
  const wrapper = (usual: string) => dice.pick(["", usual, `${field(plan, "format", "join")}<fieldname>`]);
  return {
    members,
    disabled_members: dice.subset(25, members),
    generation_mode: dice.int(0, 2),
    generation_mode_join_prefix: wrapper("[{{char}}'s <FIELDNAME>]\n"),
    generation_mode_join_suffix: wrapper("</<FIELDNAME>>"),
  };
}
