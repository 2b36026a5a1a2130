import type { Json, JsonObject } from "../domain/json.js";
import type { LoreEntry } from "../domain/lorebook.js";
import { FieldError, Fields, type JsonPath, present } from "./fields.js";
import { type EntryPlace, worldEntryMapping, writeWorldEntry } from "./lore-entry.js";
import type { Mapping } from "./mapping.js";

/** A world entry's key, its key in a card entry's `extensions`, and its value when that is absent. */
const extensionFields: [string, string, Json][] = [
  ["selectiveLogic", "selectiveLogic", 0],
  ["ignoreBudget", "ignore_budget", false],
  ["excludeRecursion", "exclude_recursion", false],
  ["preventRecursion", "prevent_recursion", false],
  ["matchPersonaDescription", "match_persona_description", false],
  ["matchCharacterDescription", "match_character_description", false],
  ["matchCharacterPersonality", "match_character_personality", false],
  ["matchCharacterDepthPrompt", "match_character_depth_prompt", false],
  ["matchScenario", "match_scenario", false],
  ["matchCreatorNotes", "match_creator_notes", false],
  ["delayUntilRecursion", "delay_until_recursion", false],
  ["probability", "probability", 100],
  ["useProbability", "useProbability", true],
  ["depth", "depth", 4],
  ["outletName", "outlet_name", ""],
  ["group", "group", ""],
  ["groupOverride", "group_override", false],
  ["groupWeight", "group_weight", 100],
  ["scanDepth", "scan_depth", null],
  ["caseSensitive", "case_sensitive", null],
  ["matchWholeWords", "match_whole_words", null],
  ["useGroupScoring", "use_group_scoring", null],
  ["automationId", "automation_id", ""],
  ["role", "role", 0],
  ["sticky", "sticky", null],
  ["cooldown", "cooldown", null],
  ["delay", "delay", null],
  ["triggers", "triggers", []],
];

/** The world entry that SillyTavern makes of a card's. */
function toWorldEntry(source: Fields, index: number): JsonObject {
  const extensions = source.object("extensions");
  const comment = source.text("comment") ?? "";
  // The order of the fields is SillyTavern's, since it is part of `timerHash`.
  const entry: JsonObject = present({
    uid: source.get("id") ?? index,
    key: source.texts("keys"),
    keysecondary: source.texts("secondary_keys"),
    comment,
    content: source.text("content"),
    constant: source.flag("constant") ?? false,
    vectorized: extensions.get("vectorized") ?? false,
    selective: source.flag("selective") ?? false,
    selectiveLogic: 0,
    addMemo: comment !== "",
    order: source.number("insertion_order"),
    position: extensions.get("position") ?? (source.get("position") === "before_char" ? 0 : 1),
    disable: !source.flag("enabled"),
  });
  for (const [key, own, absent] of extensionFields) entry[key] = extensions.get(own) ?? absent;
  entry.displayIndex = extensions.get("display_index") ?? index;
  entry.extensions = extensions.json;
  return entry;
}

function readConverted(source: Fields, place: EntryPlace): LoreEntry {
  try {
    return worldEntryMapping.read(new Fields(toWorldEntry(source, place.uid)), place);
  } catch (error) {
    const path: JsonPath = error instanceof FieldError ? error.path : [];
    const field = extensionFields.find(([key]) => path.length === 1 && key === path[0]);
    if (field && error instanceof FieldError) source.object("extensions").refuse(field[1], error.expected);
    throw error;
  }
}

/** An entry of a card's `character_book`. */
export const cardEntryMapping: Mapping<LoreEntry, EntryPlace> = {
  dialect: "card",
  keepsKeyOrder: true,
  read: readConverted,
  write(entry) {
    const world = writeWorldEntry(entry);
    const extensions = extensionFields.map(([key, own, absent]) => [own, world[key] ?? absent]);
    return present({
      id: entry.uid,
      keys: entry.keys,
      secondary_keys: entry.secondaryKeys,
      comment: entry.title,
      content: world.content,
      constant: entry.constant,
      selective: entry.selective,
      insertion_order: entry.order,
      enabled: entry.enabled,
      position: entry.position === "before-character" ? "before_char" : "after_char",
      extensions: { position: world.position ?? -1, ...Object.fromEntries(extensions) },
    });
  },
};
