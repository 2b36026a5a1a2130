import { isDeepStrictEqual } from "node:util";
import type { JsonObject } from "../domain/json.js";
import type { Lorebook, LoreEntry } from "../domain/lorebook.js";
import { cardEntryMapping } from "./card-book-entry.js";
import { Fields } from "./fields.js";
import { checkLimit } from "./limits.js";
import { type EntryPlace, uidOf, worldEntryMapping, writeWorldEntry } from "./lore-entry.js";
import { decode, encode, type Mapping, originOf } from "./mapping.js";
import { novelAiEntryMapping } from "./novelai-entry.js";

type Identity = Pick<Lorebook, "name" | "scripts">;
type EntryMapping = Mapping<LoreEntry, EntryPlace>;

const keyOf = (source: Fields) => source.path.at(-1) ?? 0;
const isCardEntry = (entry: Fields) => entry.has("keys") && !entry.has("key") && !entry.has("text");

function entriesIn(source: Fields): Fields[] {
  const entries = source.objects("entries");
  checkLimit("loreEntries", entries.length);
  return entries;
}

/** SillyTavern files a card's entries under their ids. That sorts them, and of two with one id it keeps the last. */
function filedById(entries: readonly Fields[]): Fields[] {
  return Object.values(Object.fromEntries(entries.map((entry) => [entry.text("id") ?? keyOf(entry), entry])));
}

function readBook(sources: readonly Fields[], { name, scripts }: Identity, mapping: EntryMapping): Lorebook {
  const placeOf = (entry: Fields, index: number) => ({ book: name, uid: uidOf(keyOf(entry), index) });
  return { name, entries: sources.map((entry, index) => decode(mapping, entry, placeOf(entry, index))), scripts };
}

/** The uid and key of each entry that is not filed under its uid. */
type OddKeys = [number, string][];

function keyedEntries(book: Lorebook, oddKeys: OddKeys = []): JsonObject {
  const keys = new Map<number, string[]>();
  for (const [uid, key] of oddKeys.toReversed())
    keys
      .set(uid, keys.get(uid) ?? [])
      .get(uid)
      ?.push(key);
  const entries = new Map<string, JsonObject>();
  let spare = book.entries.reduce((highest, entry) => Math.max(highest, entry.uid), 0);
  for (const [index, entry] of book.entries.entries()) {
    let key = keys.get(entry.uid)?.pop() ?? String(entry.uid);
    while (entries.has(key)) key = Number.isSafeInteger(++spare) ? String(spare) : `${key}-${index}`;
    entries.set(key, encode(worldEntryMapping, entry, { book: book.name, uid: uidOf(key, index) }));
  }
  return Object.fromEntries(entries);
}

const worldMapping: Mapping<Lorebook, Identity, OddKeys> = {
  hasParts: true,
  layoutOf(source, book) {
    const keys = source.objects("entries").map((entry) => String(keyOf(entry)));
    const pairs = book.entries.map(({ uid }, index): OddKeys[number] => [uid, keys[index] ?? ""]);
    const oddUids = new Set(pairs.filter(([uid, key]) => key !== String(uid)).map(([uid]) => uid));
    return oddUids.size > 0 ? pairs.filter(([uid]) => oddUids.has(uid)) : undefined;
  },
  read: (source, identity) => readBook(entriesIn(source), identity, worldEntryMapping),
  write: (book, oddKeys) => ({ entries: keyedEntries(book, oddKeys) }),
};

function listMapping(dialect: string, mapping: EntryMapping): Mapping<Lorebook, Identity> {
  return {
    dialect,
    hasParts: true,
    read: (source, identity) => readBook(entriesIn(source), identity, mapping),
    write: (book) => ({ entries: book.entries.map((entry, uid) => encode(mapping, entry, { book: book.name, uid })) }),
  };
}

const worldListMapping = listMapping("list", worldEntryMapping);
const novelAiMapping = listMapping("novelai", novelAiEntryMapping);

/** A card's entries in file order: each one's uid, and the whole of one that a later entry replaces. */
type Slots = ([uid: number] | [uid: number, replaced: JsonObject])[];

function slotsOf(source: Fields): Slots | undefined {
  const listed = entriesIn(source);
  const filed = filedById(listed);
  if (listed.every((entry, index) => entry === filed[index])) return undefined;
  const live = new Set(filed);
  return listed.map((entry, index) => {
    const uid = uidOf(entry.get("id") ?? keyOf(entry), index);
    return live.has(entry) ? [uid] : [uid, entry.json];
  });
}

function cardEntries(book: Lorebook, slots: Slots = []): JsonObject[] {
  const byUid = new Map(book.entries.map((entry) => [entry.uid, entry]));
  const unwritten = new Set(book.entries);
  const written: JsonObject[] = [];
  const write = (entry: LoreEntry) => {
    if (unwritten.delete(entry))
      written.push(encode(cardEntryMapping, entry, { book: book.name, uid: written.length }));
  };
  for (const [uid, replaced] of slots) {
    const entry = byUid.get(uid);
    if (entry && replaced)
      written.push(replaced.id != null || written.length === uid ? replaced : { ...replaced, id: uid });
    else if (entry) write(entry);
  }
  for (const entry of book.entries) write(entry);
  return written;
}

const bareCardBookMapping: Mapping<Lorebook, Identity, Slots> = {
  hasParts: true,
  dialect: "card",
  layoutOf: slotsOf,
  read: (source, identity) => readBook(filedById(entriesIn(source)), identity, cardEntryMapping),
  write: (book, slots) => ({ entries: cardEntries(book, slots) }),
};

/** The book inside a card. The identity's name serves when it has none. */
export const embeddedBookMapping: Mapping<Lorebook, Identity, Slots> = {
  hasParts: true,
  dialect: "embedded",
  layoutOf: slotsOf,
  read: (source, { name, scripts }) => bareCardBookMapping.read(source, { name: source.text("name") || name, scripts }),
  write: (book, slots) => ({ name: book.name, extensions: {}, entries: cardEntries(book, slots) }),
};

export function decodeLorebook(source: Fields, identity: Identity): Lorebook {
  if (!source.has("entries")) source.refuse("entries", "an object or a list");
  if (source.has("lorebookVersion")) return decode(novelAiMapping, source, identity);
  if (!Array.isArray(source.get("entries"))) return decode(worldMapping, source, identity);
  if (entriesIn(source).some(isCardEntry)) return decode(bareCardBookMapping, source, identity);
  const isNovelAi = entriesIn(source).some((entry) => entry.has("text") && !entry.has("content"));
  return decode(isNovelAi ? novelAiMapping : worldListMapping, source, identity);
}

/** The book in the dialect that it came in, unless that cannot hold what was edited. */
function inOwnDialect(book: Lorebook): JsonObject | undefined {
  const { dialect } = originOf(book);
  const mappings: Mapping<Lorebook, Identity, Slots>[] = [worldListMapping, novelAiMapping, bareCardBookMapping];
  const mapping = mappings.find((own) => own.dialect === dialect);
  if (!mapping) return undefined;
  const json = encode(mapping, book, book);
  // NovelAI's uids are positions, so they move when an entry is removed.
  const meaningOf = ({ entries }: Lorebook) => entries.map((entry) => writeWorldEntry({ ...entry, uid: 0 }));
  return isDeepStrictEqual(meaningOf(mapping.read(new Fields(json), book)), meaningOf(book)) ? json : undefined;
}

export function writeLorebook(book: Lorebook): string {
  return JSON.stringify(inOwnDialect(book) ?? encode(worldMapping, book, book), null, 4);
}

/** The objects that a book's entries were read from, in the same order. */
export function entrySourcesOf(book: Lorebook, source: Fields): Fields[] {
  const { dialect } = originOf(book);
  const isFiled = dialect === embeddedBookMapping.dialect || dialect === bareCardBookMapping.dialect;
  return isFiled ? filedById(entriesIn(source)) : entriesIn(source);
}
