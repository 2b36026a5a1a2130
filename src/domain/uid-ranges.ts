/** A set of lore entries' uids, as ascending runs with both ends included. Most books need one run. */
export type UidRanges = readonly (readonly [first: number, last: number])[];

export function hasUid(ranges: UidRanges, uid: number): boolean {
  return ranges.some(([first, last]) => first <= uid && uid <= last);
}

/** The one after the highest, or after an earlier run if the highest is too large to count on from. */
export function nextUid(ranges: UidRanges): number {
  const successors = ranges.map(([, last]) => Math.floor(last) + 1);
  return successors.findLast((uid) => uid >= 0 && Number.isSafeInteger(uid) && !hasUid(ranges, uid)) ?? 0;
}

/** The same object when a single uid was in it already. */
export function withUids(ranges: UidRanges, uids: readonly number[]): UidRanges {
  if (uids.length <= 1 && uids.every((uid) => hasUid(ranges, uid))) return ranges;
  const runs: [number, number][] = [];
  for (const [first, last] of [...ranges, ...uids.map((uid) => [uid, uid] as const)].sort(([a], [b]) => a - b)) {
    const open = runs.at(-1);
    if (open && first <= open[1] + 1) open[1] = Math.max(open[1], last);
    else runs.push([first, last]);
  }
  return runs;
}
