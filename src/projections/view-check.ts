import { isDeepStrictEqual } from "node:util";
import { addressKey, type CheckpointRows } from "./view-store.js";

/**
 * The first way in which saved checkpoints differ from a fresh fold's. A checkpoint that a full disk refused is
 * rightly missing, and its rows are then in the next.
 */
export function firstDifference(
  saved: readonly CheckpointRows[],
  fresh: readonly CheckpointRows[],
): string | undefined {
  const savedAt = new Map(saved.map(({ version, rows }) => [version, rows]));
  const [found, wanted] = [new Map<string, unknown>(), new Map<string, unknown>()];
  const changed = new Set<string>();
  const take = (rows: Map<string, unknown>, address: string, row: unknown) => {
    rows.set(address, row);
    changed.add(address);
  };
  for (const { version, rows } of fresh) {
    for (const [address, row] of rows) take(wanted, addressKey(address), JSON.parse(JSON.stringify(row)));
    const savedRows = savedAt.get(version);
    if (!savedRows) continue;
    savedAt.delete(version);
    for (const [address, row] of savedRows) take(found, address, row);
    for (const address of changed) {
      if (isDeepStrictEqual(found.get(address) ?? null, wanted.get(address) ?? null)) continue;
      return `the row ${address} at version ${version} differs from a fresh fold`;
    }
    changed.clear();
  }
  const [stray] = savedAt.keys();
  return stray === undefined ? undefined : `it has rows for version ${stray}, which a fresh fold has not`;
}
