import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { addWeight, Cache, cacheMemory, forgetStreams, setCacheBudget } from "../../src/domain/cache.js";
import { workFor } from "../../src/domain/current-owner.js";

const { maxBytes } = cacheMemory();
const sized = () => new Cache<string, { bytes: number }>(({ bytes }) => bytes);
const held = (cache: Cache<string, { bytes: number }>, ...keys: string[]) => keys.filter((key) => cache.get(key));

beforeEach(() => {
  setCacheBudget(0);
  setCacheBudget(100_000);
});
afterEach(() => setCacheBudget(maxBytes));

test("the entry that was used longest ago makes room, whichever cache it is in", () => {
  const [one, other] = [sized(), sized()];
  one.set("a", { bytes: 40_000 });
  one.set("b", { bytes: 40_000 });
  one.get("a");
  other.set("c", { bytes: 40_000 });
  expect([held(one, "a", "b"), held(other, "c")]).toEqual([["a"], ["c"]]);
});

function fill(cache: Cache<string, { bytes: number }>, owner: string, count: number, bytes: number): string[] {
  workFor(owner);
  const keys = Array.from({ length: count }, (_, nth) => `${owner}${nth}`);
  for (const key of keys) cache.set(key, { bytes });
  return keys;
}

test("an owner who holds more than a quarter makes room, for itself and for others, before they do", () => {
  const cache = sized();
  const ann = fill(cache, "ann", 2, 9000);
  const large = fill(cache, "large", 10, 19_000);
  const bob = fill(cache, "bob", 2, 9000);
  expect(held(cache, ...ann, ...large, ...bob)).toEqual([...ann, "large7", "large8", "large9", ...bob]);
});

test("what has been idle for minutes goes first, whoever holds the most", () => {
  const cache = sized();
  const earlier = vi.spyOn(process, "uptime").mockReturnValue(process.uptime() - 301);
  const ann = fill(cache, "ann", 2, 9000);
  earlier.mockRestore();
  const large = fill(cache, "large", 5, 19_000);
  expect(held(cache, ...ann, ...large)).toEqual(large);
});

test("an entry of more than half the budget is not kept, and pushes out nothing", () => {
  const cache = sized();
  cache.set("small", { bytes: 45_000 });
  cache.set("large", { bytes: 60_000 });
  expect(held(cache, "small", "large")).toEqual(["small"]);
});

test("what grows in or beside a value counts, until the value goes", () => {
  const [cache, value] = [sized(), { bytes: 1000 }];
  cache.set("a", value, "chat", [value]);
  const before = cacheMemory().bytes;
  addWeight(value, 5000);
  value.bytes += 300;
  cache.reweigh("a");
  expect(cacheMemory().bytes).toBe(before + 5300);
  cache.clear();
  addWeight(value, 5000);
  expect(cacheMemory().bytes).toBe(0);
});

test("erasing a stream drops what was cached for it or for no stream, and keeps the others' entries", () => {
  const cache = sized();
  cache.set("a", { bytes: 1 }, "gone");
  cache.set("b", { bytes: 1 }, "kept");
  cache.set("c", { bytes: 1 });
  forgetStreams(["gone"]);
  expect(held(cache, "a", "b", "c")).toEqual(["b"]);
});
