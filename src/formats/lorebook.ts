import { isDeepStrictEqual } from "node:util";
import type { ImportReport } from "../domain/import-report.js";
import type { JsonObject } from "../domain/json.js";
import type { Lorebook, LoreEntry } from "../domain/lorebook.js";
import { cardEntryMapping } from "./card-book-entry.js";
import { Fields, numberOf } from "./fields.js";
import { checkLimit } from "./limits.js";
import { type EntryPlace, worldEntryMapping, writeWorldEntry } from "./lore-entry.js";
import { decode, encode, type Mapping, originOf } from "./mapping.js";
import { novelAiEntryMapping } from "./novelai-entry.js";
import { counted, otherFields } from "./report.js";

type Identity = Pick<Lorebook, "name" | "scripts">;
type EntryMapping = Mapping<LoreEntry, EntryPlace>;

const keyOf = (source: Fields) => source.path.at(-1) ?? 0;

function readBook(source: Fields, { name, scripts }: Identity, mapping: EntryMapping): Lorebook {
  const sources = source.objects("entries");
  checkLimit("loreEntries", sources.length);
  const entries = sources.map((entry, index) =>
    decode(mapping, entry, { book: name, uid: numberOf(keyOf(entry)) ?? index }),
  );
  return { name, entries, scripts };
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
    entries.set(key, encode(worldEntryMapping, entry, { book: book.name, uid: numberOf(key) ?? index }));
  }
  return Object.fromEntries(entries);
}

const worldMapping: Mapping<Lorebook, Identity, OddKeys> = {
  layoutOf(source, book) {
    const keys = source.objects("entries").map((entry) => String(keyOf(entry)));
    const pairs = book.entries.map(({ uid }, index): OddKeys[number] => [uid, keys[index] ?? ""]);
    const oddUids = new Set(pairs.filter(([uid, key]) => key !== String(uid)).map(([uid]) => uid));
    return oddUids.size > 0 ? pairs.filter(([uid]) => oddUids.has(uid)) : undefined;
  },
  read: (source, identity) => readBook(source, identity, worldEntryMapping),
  write: (book, oddKeys) => ({ entries: keyedEntries(book, oddKeys) }),
};

function listedEntries(book: Lorebook, mapping: EntryMapping): JsonObject[] {
  return book.entries.map((entry, uid) => encode(mapping, entry, { book: book.name, uid }));
}

function listMapping(dialect: string, mapping: EntryMapping): Mapping<Lorebook, Identity> {
  return {
    dialect,
    read: (source, identity) => readBook(source, identity, mapping),
    write: (book) => ({ entries: listedEntries(book, mapping) }),
  };
}

const worldListMapping = listMapping("list", worldEntryMapping);
const novelAiMapping = listMapping("novelai", novelAiEntryMapping);
const bareCardBookMapping = listMapping("card", cardEntryMapping);

/** The book inside a card. The identity's name serves when it has none. */
export const embeddedBookMapping: Mapping<Lorebook, Identity> = {
  dialect: "embedded",
  read: (source, { name, scripts }) =>
    readBook(source, { name: source.text("name") || name, scripts }, cardEntryMapping),
  write: (book) => ({ name: book.name, extensions: {}, entries: listedEntries(book, cardEntryMapping) }),
};

export function decodeLorebook(source: Fields, identity: Identity): Lorebook {
  if (!source.has("entries")) source.refuse("entries", "an object or a list");
  if (source.has("lorebookVersion")) return decode(novelAiMapping, source, identity);
  if (!Array.isArray(source.get("entries"))) return decode(worldMapping, source, identity);
  const isCardBook = source.objects("entries").some((entry) => entry.has("keys") && !entry.has("key"));
  return decode(isCardBook ? bareCardBookMapping : worldListMapping, source, identity);
}

/** The book in the dialect that it came in, unless that cannot hold what was edited. */
function inOwnDialect(book: Lorebook): JsonObject | undefined {
  const { dialect } = originOf(book);
  const mapping = [worldListMapping, novelAiMapping, bareCardBookMapping].find((own) => own.dialect === dialect);
  if (!mapping) return undefined;
  const json = encode(mapping, book, book);
  // NovelAI's uids are positions, so they move when an entry is removed.
  const meaningOf = ({ entries }: Lorebook) => entries.map((entry) => writeWorldEntry({ ...entry, uid: 0 }));
  return isDeepStrictEqual(meaningOf(mapping.read(new Fields(json), book)), meaningOf(book)) ? json : undefined;
}

export function writeLorebook(book: Lorebook): string {
  return JSON.stringify(inOwnDialect(book) ?? encode(worldMapping, book, book), null, 4);
}

function whyIdle(entry: LoreEntry): string | undefined {
  if (!entry.enabled || entry.forced === "off") return "it is disabled";
  if (!entry.constant && !entry.forced && entry.keys.length === 0) return "it has no keys and is not constant";
  return entry.position ? undefined : "it has no position, so its text is placed nowhere";
}

function unsupportedParts(entry: Fields): string[] {
  const extensions = entry.has("keys") ? entry.object("extensions") : entry;
  const parts = [
    extensions.flag("vectorized") && "vector search (only its keys activate it)",
    (extensions.get("automationId") || extensions.get("automation_id")) && "its automation id",
    entry.object("characterFilter").list("tags").length > 0 && "its filter by tags",
  ];
  return parts.filter((part) => typeof part === "string");
}

export function reportLorebook(book: Lorebook, source: Fields, report: ImportReport): void {
  const sources = source.objects("entries");
  let active = 0;
  for (const [index, entry] of book.entries.entries()) {
    const name = entry.title || `${book.name}.${entry.uid}`;
    const reason = whyIdle(entry);
    const parts = unsupportedParts(sources[index] ?? source);
    if (reason) report.kept.push({ name, detail: `lore entry: ${reason}` });
    else active++;
    if (parts.length > 0) report.kept.push({ name, detail: `lore entry: ${parts.join(", ")}` });
  }
  const entries = counted(book.entries.length, "lore entry", "lore entries");
  report.applied.push({ name: book.name, detail: `${active} of ${entries}` });
  report.kept.push(...otherFields(source, ["entries", "name"], "fields of the book; the chat's lore settings decide"));
}
