import { textBytes } from "../../domain/weight.js";
import { cached, textCache } from "../caches.js";
import type { Pacer } from "../pacer.js";
import { keyPattern, type Pattern, parsingCost, requiredTexts, syntaxErrorOf } from "../regex/pattern.js";

/** A lore key, with its placeholders expanded. */
export interface Key {
  readonly text: string;
  readonly lowerCase: string;
  /** Set when it is a valid regex. */
  readonly pattern: Pattern | undefined;
  /** Every text that the key matches contains one of these, once both are folded. Undefined when none is known. */
  readonly searchTerms: readonly string[] | undefined;
}

const keys = textCache<Key>(({ text, searchTerms = [] }) => 160 + 2 * textBytes(text) + 32 * searchTerms.length);
const wordCharacter = /\w/;

/** Lower case that does not depend on a letter's neighbours, so that what a text contains, its fold contains. */
export function fold(text: string): string {
  return text.toLowerCase().replaceAll("ς", "σ");
}

/** A key that is no regex, however it is written. */
export function literalKey(text: string): Key {
  // The scan text is searched piece by piece, and these characters stand between pieces.
  const withinOnePiece = text !== "" && !text.includes("\n") && !text.includes("\x01");
  return {
    text,
    lowerCase: text.toLowerCase(),
    pattern: undefined,
    searchTerms: withinOnePiece ? [fold(text)] : undefined,
  };
}

export function keyOf(text: string, pacer: Pacer): Key {
  pacer.charge(text.startsWith("/") ? parsingCost(text) : text.length / 50);
  return cached(keys, text, readKey, pacer);
}

function readKey(text: string): Key {
  const pattern = keyPattern(text);
  if (!pattern || syntaxErrorOf(pattern)) return literalKey(text);
  return { text, lowerCase: text.toLowerCase(), pattern, searchTerms: requiredTexts(pattern)?.map(fold) };
}

/** Deliberate, as in SillyTavern: only ASCII makes a word, so a CJK key matches anywhere in CJK text. */
export function indexOfWord(text: string, word: string, pacer: Pacer, from = 0): number {
  if (word === "" || /\s/.test(word)) return text.indexOf(word, from);
  for (let start = text.indexOf(word, from); start >= 0; start = text.indexOf(word, start + 1)) {
    const joined = wordCharacter.test(text.charAt(start - 1)) || wordCharacter.test(text.charAt(start + word.length));
    if (!joined) return start;
    pacer.charge(0.1 + word.length / 1000);
  }
  return -1;
}
