import { cached, textCache } from "../caches.js";
import { keyPattern, type Pattern, requiredTexts, syntaxErrorOf } from "../regex/pattern.js";

/** A lore key, with its placeholders expanded. */
export interface Key {
  readonly text: string;
  readonly lowerCase: string;
  /** Set when it is a valid regex. */
  readonly pattern: Pattern | undefined;
  /** Folded. One of them is in every text that the key matches; undefined when nothing can be said. */
  readonly clues: readonly string[] | undefined;
}

const keys = textCache<Key>(4_000_000, ({ text }) => 2 * text.length);
const wordCharacter = /\w/;

/** Lower case that does not depend on a letter's neighbours, so that what a text contains, its fold contains. */
export function fold(text: string): string {
  return text.toLowerCase().replaceAll("ς", "σ");
}

export function keyOf(text: string): Key {
  return cached(keys, text, () => {
    const written = keyPattern(text);
    const pattern = written && !syntaxErrorOf(written) ? written : undefined;
    // The scan text is searched piece by piece, and these characters stand between pieces.
    const withinOnePiece = text !== "" && !text.includes("\n") && !text.includes("\x01");
    const clues = pattern ? requiredTexts(pattern) : withinOnePiece ? [text] : undefined;
    return { text, lowerCase: text.toLowerCase(), pattern, clues: clues?.map(fold) };
  });
}

/** Deliberate, as in SillyTavern: only ASCII makes a word, so a CJK key matches anywhere in CJK text. */
export function containsWord(text: string, word: string): boolean {
  if (word === "" || /\s/.test(word)) return text.includes(word);
  for (let start = text.indexOf(word); start >= 0; start = text.indexOf(word, start + 1)) {
    const joined = wordCharacter.test(text.charAt(start - 1)) || wordCharacter.test(text.charAt(start + word.length));
    if (!joined) return true;
  }
  return false;
}
