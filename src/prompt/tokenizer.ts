import { forgettable } from "./caches.js";
import type { Tokenizer } from "./token-counter.js";

let loaded: Promise<Tokenizer> | undefined;

async function load(): Promise<Tokenizer> {
  const { countTokens, clearMergeCache } = await import("gpt-tokenizer/encoding/o200k_base");
  const specialTokensAreText = { disallowedSpecial: new Set<string>() };
  return forgettable({ count: (text: string) => countTokens(text, specialTokensAreText), clear: clearMergeCache });
}

/**
 * o200k_base, the encoding of gpt-4o. Loading takes most of a second, so it waits until a prompt is built.
 * It is always the same object, since counts are cached by tokenizer.
 */
export function loadTokenizer(): Promise<Tokenizer> {
  loaded ??= load();
  return loaded;
}
