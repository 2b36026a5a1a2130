import type { Tokenizer } from "./token-counter.js";

/** o200k_base, the encoding of gpt-4o. Loading takes most of a second, so it waits until a prompt is built. */
export async function loadTokenizer(): Promise<Tokenizer> {
  const { countTokens } = await import("gpt-tokenizer/encoding/o200k_base");
  const specialTokensAreText = { disallowedSpecial: new Set<string>() };
  return { count: (text) => countTokens(text, specialTokensAreText) };
}
