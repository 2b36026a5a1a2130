import type { Dice } from "./dice.js";

export const GENERATION_TYPES = ["normal", "regenerate", "swipe", "continue", "impersonate", "quiet"] as const;

/** Each feature's chance, in percent, of being on in a case of middling richness. */
const FEATURES = {
  "odd-space": 40,
  unicode: 30,
  "missing-fields": 25,
  placeholders: 60,
  malformed: 25,
  variables: 50,
  echoes: 35,
  "custom-prompts": 55,
  "odd-order": 35,
  injections: 45,
  formats: 35,
  names: 40,
  squash: 30,
  "post-processing": 25,
  examples: 40,
  overrides: 30,
  note: 35,
  persona: 35,
  "odd-messages": 40,
  regex: 35,
  lore: 65,
  "lore-keys": 45,
  "lore-recursion": 50,
  "lore-groups": 30,
  "lore-timers": 35,
  "lore-filters": 30,
  "lore-budget": 25,
  "lore-sources": 40,
  "tight-budget": 22,
  turns: 22,
  group: 18,
} as const;
export type Feature = keyof typeof FEATURES;

const PLACES = ["preset", "format", "card", "greeting", "persona", "note", "lore", "chat", "typed", "regex"] as const;
export type Place = (typeof PLACES)[number];

export interface Character {
  name: string;
  /** The card's file name without its extension, by which lore filters and character notes know it. */
  stem: string;
}

/** What the parts of one case must agree on. */
export interface Plan {
  dice: Dice;
  type: (typeof GENERATION_TYPES)[number];
  features: ReadonlySet<Feature>;
  /** Where placeholders may write variables. Few places at a time, so that a wrong count can be traced. */
  writers: readonly Place[];
  user: string;
  speaker: Character;
  cast: readonly Character[];
  /** Inclusion groups that have their one member without `groupOverride`. A second would call for a draw. */
  groupsWithPlainMember: Set<string>;
}

export function makePlan(dice: Dice): Plan {
  const features = chooseFeatures(dice);
  const odd = features.has("names");
  const [first = "", ...others] = odd
    ? dice.shuffled(["Mira", "Old Finn", "灯守", "Isla (II)", "Unit: 7?", "Maré 🌊"])
    : ["Mira", "Finn", "Isla"];
  const speaker = { name: first, stem: "keeper" };
  const company = features.has("group") ? dice.list(1, 2, (n) => ({ name: others[n] ?? "", stem: `guest${n}` })) : [];
  return {
    dice,
    type: dice.pick(["normal", "normal", "continue", ...GENERATION_TYPES]),
    features,
    writers: features.has("variables") ? dice.shuffled(PLACES).slice(0, dice.int(1, 4)) : [],
    user: odd ? dice.pick(["Tom", "T.m", "The Glazier", "旅人", "Zoë+1", "x_9", "Long".repeat(17)]) : "Tom",
    speaker,
    cast: dice.shuffled([speaker, ...company]),
    groupsWithPlainMember: new Set(),
  };
}

function chooseFeatures(dice: Dice): Set<Feature> {
  const richness = dice.pick([0.5, 0.8, 1, 1, 1.3]);
  const all = Object.keys(FEATURES) as Feature[];
  const features = new Set(all.filter((feature) => dice.chance(FEATURES[feature] * richness)));
  if (!features.has("lore")) for (const name of all) if (name.startsWith("lore-")) features.delete(name);
  if (features.has("lore-timers") && dice.chance(60)) features.add("turns");
  // Echoes copy whole texts, so the size of the relative prompts could not be bounded.
  if (features.has("tight-budget")) features.delete("echoes");
  return features;
}

/** True only when the feature is on, and then with this chance. */
export function uses(plan: Plan, feature: Feature, percent = 100): boolean {
  return plan.features.has(feature) && plan.dice.chance(percent);
}

/** The usual value, or with this chance one of the others when the feature is on. */
export function vary<T, U>(plan: Plan, feature: Feature, percent: number, usual: T, others: readonly U[]): T | U {
  return uses(plan, feature, percent) ? plan.dice.pick(others) : usual;
}

/** The fields, some of them missing if the case is about that. */
export function sparse<T extends object>(plan: Plan, percent: number, fields: T): Partial<T> {
  return uses(plan, "missing-fields", 60) ? plan.dice.thinned(percent, fields) : fields;
}
