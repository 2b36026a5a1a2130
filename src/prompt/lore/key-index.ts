import { addWeight } from "../../domain/cache.js";
import type { Lorebook, LoreEntry } from "../../domain/lorebook.js";
import { weightOf } from "../../domain/weight.js";
import { cached, identityOf, ResultCache } from "../caches.js";
import type { Pacer } from "../pacer.js";
import { hasPlaceholderSyntax } from "../placeholders/template.js";
import { fold, keyOf, literalKey } from "./keys.js";

/** For each term that a text may hold, by its hash: where it first stands in the folded text. */
export type TermOffsets = ReadonlyMap<number, number>;

/** The entries that have a term, by their positions in the book. */
interface Postings {
  /** Those that the term can activate. */
  readonly primary: number[];
  /** Those for which it is a secondary key, or which are looked at in every scan anyway. */
  readonly other: number[];
}

/** A longer term is looked up by its start, which bounds the work for each character of a text. */
const longestTerm = 64;
/**
 * Placeholders in secondary keys run whenever the index suggests their entry, and they may draw or write. So the
 * length by which such an entry is suggested is part of the behaviour.
 */
const longestTermWithEffects = 16;
const charactersPerStep = 8192;
const hashSeed = 0x811c9dc5;
/** Small enough for V8 to keep as a plain integer. */
const hashMask = 0x3fffffff;
/** About the bytes that a term takes in the index. */
const termBytes = 300;

const indexes = {
  authored: new WeakMap<Lorebook, Promise<KeyIndex>>(),
  literal: new WeakMap<Lorebook, Promise<KeyIndex>>(),
};
const searches = new ResultCache<TermOffsets>((offsets) => 200 + 48 * offsets.size);

function extend(hash: number, code: number): number {
  const mixed = Math.imul(hash ^ code, 0x9e3779b1);
  return mixed ^ (mixed >>> 15);
}

/** `onPrefix` is given the hash of each start of the term. */
export function hashOfTerm(term: string, length = longestTerm, onPrefix?: (hash: number) => void): number {
  let hash = hashSeed;
  for (let index = 0; index < Math.min(term.length, length); index++) {
    hash = extend(hash, term.charCodeAt(index));
    onPrefix?.(hash);
  }
  return hash & hashMask;
}

/**
 * Finds the keys of a book that a text might hold, without visiting the others. It holds hashes alone, so it is small,
 * and may suggest a key that is not there.
 */
export class KeyIndex {
  /** The entries that no search can rule out. */
  readonly always: number[] = [];
  readonly terms = new Map<number, Postings>();
  /** About the memory that the book and its index take. */
  bytes = 0;
  readonly #identity = identityOf(this);
  /** One bit for each start of a term, by its hash. A search leaves a place in the text at the first unset bit. */
  readonly #prefixes: Uint8Array;

  private constructor(keyCharacters: number) {
    this.#prefixes = new Uint8Array(2 ** Math.min(24, Math.ceil(Math.log2(64 + 2 * keyCharacters))));
  }

  static of(book: Lorebook, literal: boolean, pacer: Pacer): Promise<KeyIndex> {
    // A build that is refused as too long stays refused, which sends each job with this book to the thread at once.
    return cached(literal ? indexes.literal : indexes.authored, book, () => KeyIndex.#build(book, literal, pacer));
  }

  static async #build(book: Lorebook, literal: boolean, pacer: Pacer): Promise<KeyIndex> {
    const { entries } = book;
    let characters = 0;
    for (const { keys, secondaryKeys } of entries) {
      for (const key of keys.concat(secondaryKeys)) characters += key.length;
      await pacer.pause();
    }
    const index = new KeyIndex(characters);
    for (const [position, entry] of entries.entries()) {
      await pacer.pause();
      index.bytes += weightOf(entry);
      if (entry.enabled) await index.#addEntry(entry, position, literal, pacer);
    }
    const own = index.terms.size * termBytes + index.#prefixes.length;
    addWeight(book, own);
    index.bytes += own;
    return index;
  }

  async search(text: string, pacer: Pacer): Promise<TermOffsets> {
    const known = searches.get(text, this.#identity);
    if (known) return known;
    await pacer.pause();
    pacer.charge(text.length / 100);
    const folded = fold(text);
    const offsets = new Map<number, number>();
    for (let from = 0; from < folded.length; from += charactersPerStep) {
      await pacer.pause();
      this.#walk(folded, from, offsets);
    }
    return searches.set(text, this.#identity, offsets, pacer);
  }

  async #addEntry(entry: LoreEntry, position: number, literal: boolean, pacer: Pacer): Promise<void> {
    const termsOf = async (keys: readonly string[]) => {
      const terms: (string | undefined)[] = [];
      for (const key of keys.filter(Boolean)) {
        await pacer.pause();
        const known = literal || !hasPlaceholderSyntax(key);
        const read = known ? (literal ? literalKey(key.trim()) : keyOf(key.trim(), pacer)) : undefined;
        for (const term of read?.searchTerms ?? [undefined]) terms.push(term);
      }
      return terms;
    };
    const [primary, secondary] = [await termsOf(entry.keys), await termsOf(entry.secondaryKeys)];
    const always = entry.constant || entry.forced === "on" || primary.includes(undefined);
    if (always) this.always.push(position);
    const length = !literal && entry.secondaryKeys.some(hasPlaceholderSyntax) ? longestTermWithEffects : longestTerm;
    for (const [index, term] of primary.concat(secondary).entries()) {
      if (term) this.#postings(term, length)[always || index >= primary.length ? "other" : "primary"].push(position);
      await pacer.pause();
    }
  }

  #postings(term: string, length: number): Postings {
    const prefixes = this.#prefixes;
    const hash = hashOfTerm(term, length, (prefix) => {
      const byte = (prefix >>> 3) & (prefixes.length - 1);
      prefixes[byte] = (prefixes[byte] as number) | (1 << (prefix & 7));
    });
    return cached(this.terms, hash, () => ({ primary: [], other: [] }));
  }

  #walk(text: string, from: number, offsets: Map<number, number>): void {
    const prefixes = this.#prefixes;
    for (let start = from; start < Math.min(text.length, from + charactersPerStep); start++) {
      let hash = hashSeed;
      for (let index = start; index < Math.min(text.length, start + longestTerm); index++) {
        hash = extend(hash, text.charCodeAt(index));
        if (!((prefixes[(hash >>> 3) & (prefixes.length - 1)] as number) & (1 << (hash & 7)))) break;
        if (this.terms.has(hash & hashMask) && !offsets.has(hash & hashMask)) offsets.set(hash & hashMask, start);
      }
    }
  }
}
