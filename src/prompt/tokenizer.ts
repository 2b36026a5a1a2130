import { forgetStreams } from "../domain/cache.js";
import { ThreadPool } from "../domain/thread-pool.js";
import type { Tokenizer } from "./token-counter.js";

/** The library bounds its cache of words by their number alone, so it is emptied after this much text. */
const mergeCacheCharacters = 1_000_000;

let loaded: Promise<Tokenizer> | undefined;
let forgetWords = () => {};

const threads = new ThreadPool<string, number>(new URL("../../dist/prompt/count-worker.js", import.meta.url), {
  idleTimeout: 5000,
});
const countInWorker = (text: string) => threads.inTurn((pool) => pool.run(text));

async function load(): Promise<Tokenizer> {
  const { countTokens, clearMergeCache } = await import("gpt-tokenizer/encoding/o200k_base");
  const specialTokensAreText = { disallowedSpecial: new Set<string>() };
  let counted = 0;
  const count = (text: string) => {
    const tokens = countTokens(text, specialTokensAreText);
    counted += text.length;
    if (counted > mergeCacheCharacters) {
      clearMergeCache();
      counted = 0;
    }
    return tokens;
  };
  forgetWords = clearMergeCache;
  return { count, countInWorker, longestToken: 128 };
}

/**
 * o200k_base, the encoding of gpt-4o. Loading takes most of a second, so it waits until a prompt is built.
 * It is always the same object, since counts are cached by tokenizer.
 */
export function loadTokenizer(): Promise<Tokenizer> {
  loaded ??= load();
  return loaded;
}

/** Empties the tokenizer's own cache of words, and every cache entry that belongs to no one chat, as an erasure must. */
export function forgetTexts(): void {
  forgetWords();
  forgetStreams([]);
}
