import { Cache } from "../../domain/cache.js";
import type { Lorebook, LoreEntry } from "../../domain/lorebook.js";
import { decoratorOf, type EntryRole, entryRoleOf, runsAsSpecial } from "../../domain/scripting.js";
import { textBytes } from "../../domain/weight.js";
import { cached, identityOf } from "../caches.js";
import type { PromptInput } from "../input.js";
import type { Candidate, Catalogue } from "../lore/catalogue.js";
import type { Workspace } from "../workspace.js";

/** The entries of EJS books that have work to do before the lore scan, each list by rising order. */
export interface SpecialEntries {
  readonly initial: Candidate[];
  /** They may `define` a name, which is all that lasts of running an entry as a chat opens. */
  readonly preload: Candidate[];
  readonly before: Candidate[];
  readonly conditional: Candidate[];
  readonly preprocessing: Candidate[];
  /** Enabled, but never to be scanned. */
  readonly withheld: Candidate[];
}

/** What templates make of an entry for one scan. */
export type Standing = "off" | "enabled" | "forced";

const known = new WeakMap<Catalogue, SpecialEntries>();
/** A variant keeps its book's texts alive, also when the book itself has left the cache. */
const variants = new Cache<string, Lorebook>(({ entries }) =>
  entries.reduce((sum, { text }) => sum + 500 + textBytes(text), 0),
);

export function specialEntriesOf(catalogue: Catalogue): SpecialEntries {
  return cached(known, catalogue, () => {
    const entries = catalogue.all
      .filter(({ item }) => item.ejs)
      .sort((a, b) => (a.entry.order ?? 0) - (b.entry.order ?? 0))
      .map((candidate) => ({ candidate, role: entryRoleOf(candidate.entry) }));
    const where = (test: (entry: LoreEntry, role: EntryRole | undefined) => unknown) =>
      entries.filter(({ candidate, role }) => test(candidate.entry, role)).map(({ candidate }) => candidate);
    const scanned = (role: EntryRole | undefined) => !role || role === "preprocessing";
    const before = (entry: LoreEntry, role?: EntryRole) => role === "before" && entry.constant && runsAsSpecial(entry);
    return {
      initial: where((entry, role) => role === "initial" && runsAsSpecial(entry)),
      preload: where(
        (entry, role) =>
          entry.enabled &&
          (scanned(role) || role === "preload") &&
          /\bdefine\s*\(/.test(entry.text) &&
          decoratorOf(entry, "dont_preload") === undefined,
      ),
      before: where(before),
      conditional: where((entry, role) => entry.enabled && scanned(role) && decoratorOf(entry, "if")),
      preprocessing: where((entry, role) => entry.enabled && role === "preprocessing"),
      withheld: where((entry, role) => entry.enabled && !scanned(role)),
    };
  });
}

/** The input with its books as templates have left them. A variant of a book is kept, so that its index is too. */
export function withStandings({ input, pacer }: Workspace, standings: ReadonlyMap<LoreEntry, Standing>): PromptInput {
  if (standings.size === 0) return input;
  const variantOf = (book: Lorebook): Lorebook => {
    const changes = book.entries.flatMap((entry, index) =>
      standings.has(entry) ? `${index}${standings.get(entry)}` : [],
    );
    if (changes.length === 0) return book;
    const make = () => ({
      ...book,
      entries: book.entries.map((entry) => {
        const standing = standings.get(entry);
        if (standing === "forced")
          return { ...entry, enabled: true, forced: "on" as const, probability: undefined, delay: 0 };
        return standing ? { ...entry, enabled: standing === "enabled" } : entry;
      }),
    });
    return cached(variants, `${identityOf(book)} ${changes}`, make, pacer);
  };
  const { chat, persona, character, global, web } = input.books;
  const books = {
    chat: chat.map(variantOf),
    persona: persona.map(variantOf),
    character: character.map(variantOf),
    global: global.map(variantOf),
    web,
  };
  return { ...input, books };
}
