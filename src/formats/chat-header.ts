import type { ImportReport } from "../domain/import-report.js";
import { isJsonObject, type Json, type JsonObject } from "../domain/json.js";
import type { LoreTimer } from "../domain/lorebook.js";
import type { Transcript } from "../domain/transcript.js";
import { Fields, present } from "./fields.js";
import { encode, type Mapping } from "./mapping.js";
import { noteOn, otherFields } from "./report.js";
import { chatNoteOf, patchOf, writeChatNote } from "./settings.js";

export type ChatHeader = Omit<Transcript, "messages">;

/** What newer SillyTavern versions write for both names. */
const NO_NAME = "unused";
const effects = ["sticky", "cooldown"] as const;
const usedKeys = [
  ...["note_prompt", "note_interval", "note_position", "note_depth", "note_role"],
  ...["scenario", "mes_example", "system_prompt", "world_info", "variables", "timedWorldInfo"],
];

export function isChatHeader(json: Json): boolean {
  if (!isJsonObject(json) || "mes" in json) return false;
  return "chat_metadata" in json || "user_name" in json || "character_name" in json;
}

function nameIn(source: Fields, key: string): string | undefined {
  const name = source.text(key);
  return name && name !== NO_NAME ? name : undefined;
}

function readTimers(source: Fields): LoreTimer[] {
  return effects.flatMap((effect) => {
    const timers = source.object(effect);
    return timers.keys().flatMap((entry) => {
      if (!isJsonObject(timers.get(entry))) return [];
      const timer = timers.object(entry);
      const [hash = 0, start = 0, end = 0] = ["hash", "start", "end"].map((key) => timer.number(key));
      return { effect, entry, hash, start, end, protected: timer.flag("protected") ?? false };
    });
  });
}

function writeTimers(timers: readonly LoreTimer[], wanted: LoreTimer["effect"]): JsonObject {
  return Object.fromEntries(
    timers.flatMap(({ effect, entry, ...timer }) => (effect === wanted ? [[entry, timer]] : [])),
  );
}

export const headerMapping: Mapping<ChatHeader> = {
  read(source) {
    const metadata = source.object("chat_metadata");
    const overrides = present({
      scenario: metadata.text("scenario") || undefined,
      examples: metadata.text("mes_example") || undefined,
      systemPrompt: metadata.text("system_prompt") || undefined,
    });
    return present({
      userName: nameIn(source, "user_name"),
      characterName: nameIn(source, "character_name"),
      settings: patchOf({ note: chatNoteOf(metadata, "note_"), overrides }),
      bookName: metadata.text("world_info") || undefined,
      variables: new Map(Object.entries(metadata.object("variables").json)),
      timers: readTimers(metadata.object("timedWorldInfo")),
    });
  },
  write: ({ settings: { note = {}, overrides = {} }, timers, ...header }) => ({
    user_name: header.userName ?? NO_NAME,
    character_name: header.characterName ?? NO_NAME,
    chat_metadata: present({
      ...writeChatNote(note),
      scenario: overrides.scenario || undefined,
      mes_example: overrides.examples || undefined,
      system_prompt: overrides.systemPrompt || undefined,
      world_info: header.bookName,
      variables: Object.fromEntries(header.variables),
      timedWorldInfo: { sticky: writeTimers(timers, "sticky"), cooldown: writeTimers(timers, "cooldown") },
    }),
  }),
};

/** The avatar file of the persona that a chat file is locked to. */
export function personaIdOf(transcript: Transcript): string | undefined {
  const id = new Fields(encode(headerMapping, transcript, undefined)).object("chat_metadata").get("persona");
  return typeof id === "string" && id !== "" ? id : undefined;
}

export function reportHeader(source: Fields, report: ImportReport): void {
  const metadata = source.object("chat_metadata");
  const given = usedKeys.filter((key) => metadata.has(key) && metadata.get(key) !== "");
  report.applied.push(...noteOn(given, "settings and state of the chat"));
  report.kept.push(...otherFields(metadata, [...usedKeys, "persona"], "chat data of SillyTavern or its extensions"));
}
