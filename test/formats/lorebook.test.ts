import { expect, test } from "vitest";
import { readAnyFile, readCard, readLorebook, writeCard, writeLorebook } from "../../src/formats/index.js";
import { exported, json, namesIn } from "./files.js";

const storm = { uid: 0, key: ["storm"], content: "It rains.", position: 0 };
const worldOf = (...entries: object[]) => json({ entries: { ...entries } });
const entryOf = (fields: object) => readLorebook(worldOf({ ...storm, ...fields }), { name: "w" }).value.entries[0];
const cardOf = (...entries: object[]) =>
  json({ spec: "chara_card_v2", data: { name: "Mira", character_book: { name: "emb", entries } } });
const embedded = (...entries: object[]) => readCard(cardOf(...entries)).value.embeddedBook?.entries ?? [];
const novelAi = {
  lorebookVersion: 4,
  entries: [{ id: "a-1", text: "It rains.", keys: ["storm"], enabled: true, contextConfig: { budgetPriority: 400 } }],
};

test("an entry's missing fields get no defaults", () => {
  const entry = entryOf({ position: undefined });
  expect([entry?.position, entry?.order, entry?.depth, entry?.probability]).toEqual(Array(4).fill(undefined));
});

test("an entry that rolls without a probability never passes", () => {
  expect(entryOf({ useProbability: true })?.probability).toBe(0);
});

// The hashes in this file are those that SillyTavern 1.19.0 saved for the same entries.
test.each([
  [0, "@@activate", "@@activate", "on", 3968021392806684],
  [1, "@@@activate\nD1", "D1", undefined, 6922569519186853],
  [2, "@@depth 4\n@@@activate\nD2", "D2", "on", 2723208780097918],
  [3, "@@activate\r\nD3", "D3", undefined, 6214650527360401],
  [4, "@@activate x\n@@foo\nD4", "D4", undefined, 7400739145919761],
  [5, "@@activate\n@@@dont_activate\nD5", "D5", "on", 4972858122186073],
])("decorators and the timer hash are SillyTavern's (%i: %j)", (uid, content, text, forced, timerHash) => {
  const entry = entryOf({ uid, content, order: uid, sticky: 5 });
  expect([entry?.text, entry?.forced, entry?.timerHash]).toEqual([text, forced, timerHash]);
});

test("a card's entry has the timer hash of the entry that SillyTavern makes of it", () => {
  const [entry] = embedded({ keys: ["storm"], content: "E0", enabled: true, extensions: { sticky: 5 } });
  expect(entry?.timerHash).toBe(6610726214321368);
});

test("a card's entry has the defaults of a card", () => {
  expect(embedded({ keys: ["storm"], position: "elsewhere" })).toMatchObject([
    { enabled: false, position: "after-character", depth: 4, role: "system", probability: 100 },
  ]);
});

const shuffled = [
  { id: 5, comment: "first five" },
  { id: "word", comment: "word" },
  { id: 5, comment: "last five" },
  { id: 2, comment: "two" },
];

test("a card's entries are sorted by id, and the last of one id wins", () => {
  expect(embedded(...shuffled).map((entry) => entry.title)).toEqual(["two", "last five", "word"]);
});

test("a replaced entry is reported, and exported again in its place", () => {
  const file = readAnyFile(cardOf(...shuffled));
  expect(file.report.kept).toContainEqual({ name: "first five", detail: expect.stringContaining("same id") });
  expect(exported(file)).toEqual(JSON.parse(cardOf(...shuffled)));
});

test("removing an entry does not bring back the one that it replaced", () => {
  const card = readCard(cardOf(...shuffled)).value;
  card.embeddedBook?.entries.splice(1, 1);
  expect(readCard(writeCard(card)).value.embeddedBook?.entries.map((entry) => entry.title)).toEqual(["two", "word"]);
});

test("an embedded book is exported on its own as a world file", () => {
  const book = readCard(cardOf({ id: 3, keys: ["storm"] })).value.embeddedBook;
  expect(book && JSON.parse(writeLorebook(book))).toMatchObject({ entries: { 3: { uid: 3, key: ["storm"] } } });
});

test.each([
  ["NovelAI's shape", novelAi],
  ["a bare character_book", { entries: [{ keys: ["storm"], content: "It rains.", enabled: true }] }],
  ["a list of world entries", { entries: [storm] }],
  ["a key that is not the uid", { entries: { first: storm } }],
])("a book with %s is read, and written back equal", (_, book) => {
  expect(readLorebook(json(book)).value.entries).toMatchObject([{ keys: ["storm"], text: "It rains.", enabled: true }]);
  expect(exported(readAnyFile(json(book)))).toEqual(book);
});

test("a NovelAI book becomes a world file when its shape cannot hold an edit", () => {
  const { value } = readLorebook(json(novelAi));
  const entries = value.entries.map((entry) => ({ ...entry, sticky: 3 }));
  expect(JSON.parse(writeLorebook({ ...value, entries })).entries).toMatchObject({ 0: { sticky: 3, order: 400 } });
});

test("an edit to the text keeps decorators that lorelog does not know", () => {
  const { value } = readLorebook(worldOf({ ...storm, content: `@@depth 4\n${"It rains. ".repeat(9)}` }));
  const entries = value.entries.map((entry) => ({ ...entry, text: "Dry." }));
  expect(JSON.parse(writeLorebook({ ...value, entries })).entries[0].content).toBe("@@depth 4\nDry.");
});

test("a dormant probability does not return when the entry starts to roll", () => {
  const { value } = readLorebook(worldOf({ ...storm, probability: 50, useProbability: false }));
  const entries = value.entries.map((entry) => ({ ...entry, probability: 100 }));
  expect(readLorebook(writeLorebook({ ...value, entries })).value.entries[0]?.probability).toBe(100);
});

test("the report names the entries that cannot work as written", () => {
  const entries = [{}, { vectorized: true }, { disable: true }, { position: null }, { key: [] }];
  const { report } = readLorebook(worldOf(...entries.map((fields, uid) => ({ ...storm, uid, ...fields }))), {
    name: "w",
  });
  expect(namesIn(report.kept)).toEqual(["w.1", "w.2", "w.3", "w.4"]);
});
