import { expect, test } from "vitest";
import { cacheMemory } from "../../src/domain/cache.js";
import { Pacer } from "../../src/prompt/pacer.js";
import { TokenCounter } from "../../src/prompt/token-counter.js";
import { loadTokenizer } from "../../src/prompt/tokenizer.js";

test("a new mix of lines that were counted before takes no room in the cache", async () => {
  const tokenizer = await loadTokenizer();
  const count = (lines: string[]) => TokenCounter.of(tokenizer).upTo(lines.join(""), 10_000, new Pacer());
  const lines = ["reef", "shoal", "wreck"].map((place) => `${`The ${place} lies north. `.repeat(10)}\n`);
  await count(lines);
  const before = cacheMemory().bytes;
  expect(await count(lines.reverse())).toBe(tokenizer.count(lines.join("")));
  expect(cacheMemory().bytes).toBe(before);
});
