import type { LoreEntry } from "../domain/lorebook.js";
import { Fields } from "./fields.js";
import { type EntryPlace, worldEntryMapping } from "./lore-entry.js";
import type { Mapping } from "./mapping.js";

/** An entry of a NovelAI lorebook. Its own ids are not numbers, so its uid is its position. */
export const novelAiEntryMapping: Mapping<LoreEntry, EntryPlace> = {
  dialect: "novelai",
  read(source, place) {
    const world = {
      uid: place.uid,
      key: source.texts("keys"),
      comment: source.text("displayName") ?? "",
      content: source.text("text") ?? "",
      constant: source.flag("forceActivation") ?? false,
      order: source.object("contextConfig").number("budgetPriority") ?? 0,
      position: 0,
      disable: !source.flag("enabled"),
    };
    return worldEntryMapping.read(new Fields(world), place);
  },
  write: (entry) => ({
    text: entry.text,
    contextConfig: { budgetPriority: entry.order ?? 0 },
    displayName: entry.title,
    keys: entry.keys,
    enabled: entry.enabled,
    forceActivation: entry.constant,
  }),
};
