import { expect } from "vitest";
import { cardSchema } from "../../src/domain/card.js";
import { settingsPatchSchema } from "../../src/domain/chat-settings.js";
import { lorebookSchema } from "../../src/domain/lorebook.js";
import { messageRecordSchema } from "../../src/domain/message.js";
import { presetSchema } from "../../src/domain/preset.js";
import { type AnyFile, writeCard, writeChat, writeLorebook, writePreset } from "../../src/formats/index.js";

export const json = (value: unknown) => JSON.stringify(value, null, 2);
export const jsonl = (...lines: unknown[]) => lines.map((line) => JSON.stringify(line)).join("\n");

export function parseLines(text: string) {
  return text.split("\n").flatMap((line) => (line.trim() ? [JSON.parse(line)] : []));
}

/** A value as it comes back from the log. */
function stored<T>(schema: { parse(value: unknown): T }, value: T): T {
  const copy = schema.parse(JSON.parse(JSON.stringify(value)));
  expect(copy).toEqual(value);
  return copy;
}

/** Stores what was read, writes it, and parses the result. */
export function exported(file: AnyFile): unknown {
  if (file.kind === "preset") return JSON.parse(writePreset(stored(presetSchema, file.value)));
  if (file.kind === "card") return JSON.parse(writeCard(stored(cardSchema, file.value)));
  if (file.kind === "lorebook") return JSON.parse(writeLorebook(stored(lorebookSchema, file.value)));
  if (file.kind === "regex") throw new Error("Regex files are not exported.");
  const messages = file.value.messages.map((message) => stored(messageRecordSchema, message));
  return parseLines(writeChat({ ...file.value, settings: stored(settingsPatchSchema, file.value.settings), messages }));
}

/** The value without what only its spelling decides. */
export function meaningOf<T>(value: T): T {
  const text = JSON.stringify(value, (key, member) => {
    if (key === "foreign" || key === "timerHash") return undefined;
    return member instanceof Map ? [...member] : member;
  });
  return JSON.parse(text);
}

export const refusal = (code: string, message: RegExp) =>
  expect.objectContaining({ code, message: expect.stringMatching(message) });

export const namesIn = (notes: { name: string }[]) => notes.flatMap((note) => note.name.split(", "));
