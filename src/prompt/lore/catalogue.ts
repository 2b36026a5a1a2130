import { Cache } from "../../domain/cache.js";
import type { Lorebook, LoreEntry } from "../../domain/lorebook.js";
import { cached, identityOf } from "../caches.js";
import type { PromptInput } from "../input.js";
import { type Item, loreItem } from "../item.js";
import type { Pacer } from "../pacer.js";
import { KeyIndex } from "./key-index.js";

/** An entry of one of a chat's books. */
export interface Candidate {
  readonly entry: LoreEntry;
  readonly item: Item;
  readonly book: string;
  /** The index of its book. */
  readonly index: KeyIndex;
  /** From the web: its text and keys mean only themselves. */
  readonly literal: boolean;
  /** Its place in the order in which entries are considered. */
  rank: number;
}

/** A catalogue keeps its books alive, so it weighs as much as they do. */
const catalogues = new Cache<string, { bytes: number; catalogue: Promise<Catalogue> }>(({ bytes }) => bytes);
/** About the bytes of a candidate with its item, its place in the lists and its keys as the matcher reads them. */
const candidateBytes = 700;

/** An entry without an order ties with every other, as in SillyTavern. */
export function byDescendingOrder(a: Candidate, b: Candidate): number {
  return (b.entry.order ?? Number.NaN) - (a.entry.order ?? Number.NaN) || 0;
}

/** The books in lists that are each sorted on their own. A book that is bound twice counts once. */
function sectionsOf({ books, settings }: PromptInput): Lorebook[][] {
  const seen = new Set<Lorebook>();
  const unseen = (list: readonly Lorebook[]) => list.filter((book) => !seen.has(book) && seen.add(book));
  const [global, chat, persona] = [
    unseen(books.global.concat(books.web ?? [])),
    unseen(books.chat),
    unseen(books.persona),
  ];
  const character = unseen(books.character);
  const rest = {
    evenly: [[...global, ...character]],
    "character-first": [character, global],
    "global-first": [global, character],
  };
  return [chat, persona, ...rest[settings.lore.strategy]];
}

interface IndexedBook {
  readonly book: Lorebook;
  readonly index: KeyIndex;
  /** The name of the card that it belongs to. */
  readonly owner: string | undefined;
  readonly literal: boolean;
}

/** All the entries that a chat can activate. Chats with the same books share one. */
export class Catalogue {
  /** In the order in which they are considered. */
  readonly all: Candidate[] = [];
  /** The entries that no key index can rule out. */
  readonly always: Candidate[] = [];
  /** Each book's index, with its entries by position. */
  readonly books = new Map<KeyIndex, Candidate[]>();
  /** The entries that wait for each level of recursion. */
  readonly byLevel = new Map<number, Candidate[]>();
  /** The levels that entries wait for, lowest first. */
  recursionLevels: readonly number[] = [];
  /** The deepest scan that an entry asks for itself. */
  deepestScan = 0;
  readonly alsoScanned = new Set<LoreEntry["alsoScans"][number]>();
  /** Whether some entry is in more than one inclusion group. */
  groupsOverlap = false;
  readonly #byHash = new Map<number, Candidate>();

  static async of(input: PromptInput, pacer: Pacer): Promise<Catalogue> {
    const sections = sectionsOf(input);
    const own = new Set(input.books.character);
    const ownerOf = (book: Lorebook) => (own.has(book) ? input.speaker?.name : undefined);
    const key = JSON.stringify(
      sections.map((books) => books.map((book) => [identityOf(book), ownerOf(book), book === input.books.web])),
    );
    const known = catalogues.get(key);
    if (known) return known.catalogue;

    // Sorting cannot pause.
    pacer.charge(sections.flat().reduce((sum, { entries }) => sum + entries.length, 0) / 5);
    let bytes = 1000;
    const indexed = sections.map((): IndexedBook[] => []);
    for (const [section, books] of sections.entries()) {
      for (const book of books) {
        const literal = book === input.books.web;
        const index = await KeyIndex.of(book, literal, pacer);
        indexed[section]?.push({ book, index, owner: ownerOf(book), literal });
        bytes += index.bytes + book.entries.length * candidateBytes;
      }
    }
    const make = () => ({ bytes, catalogue: new Catalogue().#fill(indexed, pacer) });
    return cached(catalogues, key, make, pacer).catalogue;
  }

  get size(): number {
    return this.all.length;
  }

  withHash(hash: number): Candidate | undefined {
    return this.#byHash.get(hash);
  }

  async #fill(sections: readonly IndexedBook[][], pacer: Pacer): Promise<Catalogue> {
    for (const books of sections) {
      const section: Candidate[] = [];
      for (const { book, index, owner, literal } of books) {
        const first = section.length;
        for (const entry of book.entries) {
          const item = { ...loreItem(book, entry, owner), ...(literal && { kind: "web" as const }) };
          section.push({ entry, item, book: book.name, index, literal, rank: 0 });
          await pacer.pause();
        }
        this.books.set(index, section.slice(first));
        for (const position of index.always) this.always.push(section[first + position] as Candidate);
      }
      for (const candidate of section.sort(byDescendingOrder)) {
        this.#add(candidate);
        await pacer.pause();
      }
    }
    this.recursionLevels = [...this.byLevel.keys()].sort((a, b) => a - b);
    return this;
  }

  #add(candidate: Candidate): void {
    const { timerHash, recursionLevel, scanDepth = 0, alsoScans, group } = candidate.entry;
    candidate.rank = this.all.push(candidate) - 1;
    cached(this.#byHash, timerHash, () => candidate);
    if (recursionLevel) cached(this.byLevel, recursionLevel, () => []).push(candidate);
    this.deepestScan = Math.max(this.deepestScan, scanDepth);
    for (const field of alsoScans) this.alsoScanned.add(field);
    this.groupsOverlap ||= group.includes(",");
  }
}
