import { pause } from "./time-slice.js";

/** `Array.map` for a list that can be long. */
export async function mapInSlices<Item, Result>(
  items: readonly Item[],
  map: (item: Item, index: number) => Result,
): Promise<Result[]> {
  const results: Result[] = [];
  for (const item of items) {
    results.push(map(item, results.length));
    const turn = pause();
    if (turn) await turn;
  }
  return results;
}

const sortedAtOnce = 2048;

/** `Array.toSorted` for a list that can be long. */
export async function sortInSlices<Item>(
  items: readonly Item[],
  compare: (a: Item, b: Item) => number,
): Promise<Item[]> {
  await pause();
  if (items.length <= sortedAtOnce) return items.toSorted(compare);
  const half = items.length >> 1;
  const left = await sortInSlices(items.slice(0, half), compare);
  const right = await sortInSlices(items.slice(half), compare);
  const merged: Item[] = [];
  let [l, r] = [0, 0];
  while (l < left.length && r < right.length) {
    const next = compare(left[l] as Item, right[r] as Item) <= 0 ? left[l++] : right[r++];
    if (merged.push(next as Item) % sortedAtOnce === 0) await pause();
  }
  return merged.concat(left.slice(l), right.slice(r));
}

/** The items whose keys come after `after`, in the order of those keys. */
export async function sortedAfter<Item>(items: readonly Item[], keyOf: (item: Item) => string, after?: string) {
  const keyed = await mapInSlices(items, (item) => ({ item, key: keyOf(item) }));
  const rest = keyed.filter(({ key }) => after === undefined || key > after);
  return (await sortInSlices(rest, (a, b) => (a.key < b.key ? -1 : 1))).map(({ item }) => item);
}

export function sortByName<Named extends { name: string }>(items: readonly Named[]): Promise<Named[]> {
  return sortInSlices(items, (a, b) => a.name.localeCompare(b.name, "en"));
}
