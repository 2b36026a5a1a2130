import { expect, test } from "vitest";
import { sortedAfter, sortInSlices } from "../../src/domain/sliced-lists.js";
import { seededRandom } from "../torture/seeded-random.js";

test.each([0, 1, 2049, 9000])("%i items are sorted as an array would, with ties in their order", async (length) => {
  const random = seededRandom(length);
  const items = Array.from({ length }, (_, place) => ({ rank: random(500), place }));
  const byRank = (a: { rank: number }, b: { rank: number }) => a.rank - b.rank;
  expect(await sortInSlices(items, byRank)).toEqual(items.toSorted(byRank));
});

test("a list goes on behind a key, whether or not an item has it", async () => {
  const after = (key?: string) => sortedAfter(["d", "", "b"], String, key);
  expect([await after(), await after("b"), await after("a")]).toEqual([["", "b", "d"], ["d"], ["b", "d"]]);
});
