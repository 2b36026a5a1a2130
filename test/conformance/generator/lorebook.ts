import { placeholder } from "./placeholders.js";
import { GENERATION_TYPES, type Plan, sparse, uses, vary } from "./plan.js";
import { depth } from "./preset.js";
import { examples, field } from "./text.js";
import { padded, plainWord, word } from "./words.js";

const CARD_SOURCES = [
  "matchPersonaDescription",
  "matchCharacterDescription",
  "matchCharacterPersonality",
  "matchCharacterDepthPrompt",
  "matchScenario",
  "matchCreatorNotes",
];
const DECORATORS = ["@@activate\n", "@@dont_activate\n", "@@unknown\n", "@@@activate\n", "@@unknown\n@@@activate\n"];
/** The fields that keep their camel case inside an embedded entry's `extensions`. */
const CAMEL_CASE = ["useProbability", "selectiveLogic"];

export type Entry = ReturnType<typeof entry>;
export interface Lorebook {
  name: string;
  entries: Entry[];
}

export function makeLorebook(plan: Plan, name: string, maxEntries: number): Lorebook {
  const uids = plan.dice.shuffled([0, 1, 2, 3, 4, 5, 10, 11]);
  return { name, entries: plan.dice.list(2, maxEntries, (index) => entry(plan, name, uids[index] ?? index)) };
}

export function worldFile({ entries }: Lorebook) {
  return { entries: Object.fromEntries(entries.map((item) => [item.uid, item])) };
}

/** The same book as a card's `character_book`. */
export function embeddedBook(plan: Plan, { name, entries }: Lorebook) {
  const { dice } = plan;
  const hasIds = dice.chance(70);
  return {
    name: dice.maybe(60, name),
    scan_depth: dice.maybe(20, 50),
    entries: entries.map(({ uid, key, keysecondary, content, constant, selective, order, disable, ...rest }) => ({
      id: hasIds ? uid : undefined,
      keys: key ?? [],
      content: content ?? "",
      ...sparse(plan, 10, { secondary_keys: keysecondary, insertion_order: order, enabled: !disable }),
      constant,
      selective,
      position: dice.pick(["before_char", "after_char", undefined]),
      extensions: snakeCased({ ...rest, position: dice.maybe(70, rest.position) }),
    })),
  };
}

function snakeCased(fields: object) {
  const rename = (name: string) => (CAMEL_CASE.includes(name) ? name : name.replace(/[A-Z]/g, "_$&").toLowerCase());
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [rename(name), value]));
}

function entry(plan: Plan, book: string, uid: number) {
  const { dice } = plan;
  const position = dice.pick([0, 0, 0, 1, 1, 2, 3, 4, 4, 4, 5, 6, 7]);
  const label = `${book}${uid}`;
  const isExample = (position === 5 || position === 6) && dice.chance(70);
  const content = isExample ? examples(plan, "lore", label) : field(plan, "lore", label, 94);
  return {
    uid,
    ...sparse(plan, 8, {
      ...matching(plan),
      content: `${vary(plan, "lore-filters", 15, "", DECORATORS)}${content}`,
      constant: dice.chance(22),
      order: dice.pick([100, 100, 100, 0, 5, 50, 200]),
      position,
      depth: depth(plan),
      role: dice.pick([0, 0, 1, 2, null]),
      outletName: position === 7 ? dice.pick(["deck", "deck", "hold", ""]) : undefined,
      ignoreBudget: uses(plan, "lore-budget", 20),
      excludeRecursion: uses(plan, "lore-recursion", 15),
      preventRecursion: uses(plan, "lore-recursion", 20),
      delayUntilRecursion: vary(plan, "lore-recursion", 25, false, [true, 1, 2, 3]),
      sticky: vary(plan, "lore-timers", 45, 0, [1, 2, 3, 4, 6, null]),
      cooldown: vary(plan, "lore-timers", 40, 0, [1, 2, 3, 5, null]),
      delay: vary(plan, "lore-timers", 20, 0, [1, 3, 5, 7, null]),
      ...filters(plan),
    }),
    ...inclusionGroup(plan),
  };
}

function key(plan: Plan): string {
  const { dice } = plan;
  if (!uses(plan, "lore-keys", 50)) return word(plan);
  const one = plainWord(plan);
  return dice.either(
    () => padded(plan, dice.pick([one.toUpperCase(), one.slice(1), `${one} ${plainWord(plan)}`, `${one},`, ""])),
    () => dice.pick([`/${one}s?/`, `/\\b${one}\\b/i`, `/${one}$/m`, `/${one}.+m\\d/s`, `/\\x01[^:]+: m\\d ${one}/`]),
    () => dice.pick([`/(${one}/`, `/${one}/x`, `/${one}|a/b/`, `/${one}|a\\/b/g`, "/^\\x01/", "/{{user}}:/"]),
    () => dice.pick(["{{user}}", "{{char}}:", plan.speaker.name, placeholder(plan, "lore")]),
  );
}

function matching(plan: Plan) {
  const { dice } = plan;
  const sources = uses(plan, "lore-keys", 30) ? dice.subset(40, CARD_SOURCES) : [];
  return {
    key: dice.list(dice.chance(5) ? 0 : 1, 3, () => key(plan)),
    keysecondary: uses(plan, "lore-keys", 45) || uses(plan, "lore-groups", 30) ? dice.list(1, 2, () => key(plan)) : [],
    selective: dice.chance(85),
    selectiveLogic: dice.int(0, 3),
    scanDepth: vary(plan, "lore-keys", 25, null, [0, 1, 3, 10]),
    caseSensitive: vary(plan, "lore-keys", 25, null, [true, false]),
    matchWholeWords: vary(plan, "lore-keys", 25, null, [true, false]),
    ...Object.fromEntries(sources.map((source) => [source, true])),
  };
}

function filters(plan: Plan) {
  const { dice } = plan;
  const names = dice.subset(50, ["keeper", "guest0", plan.speaker.name]);
  return {
    disable: uses(plan, "lore-filters", 10),
    probability: vary(plan, "lore-filters", 15, 100, [0]),
    useProbability: !uses(plan, "lore-filters", 30),
    triggers: uses(plan, "lore-filters", 25) ? dice.subset(50, GENERATION_TYPES) : [],
    characterFilter: uses(plan, "lore-filters", 25) ? { isExclude: dice.chance(50), names, tags: [] } : undefined,
  };
}

function inclusionGroup(plan: Plan) {
  if (!uses(plan, "lore-groups", 70)) return {};
  const { dice, groupsWithPlainMember } = plan;
  const group = dice.pick(["red", "red", "red", "blue", "red,blue", "blue, red"]);
  const names = group.split(/, ?/);
  const groupOverride = names.some((name) => groupsWithPlainMember.has(name)) || dice.chance(30);
  if (!groupOverride) for (const name of names) groupsWithPlainMember.add(name);
  return { group, groupOverride, groupWeight: dice.pick([100, 1]), useGroupScoring: dice.pick([null, true, false]) };
}
