import { isDeepStrictEqual } from "node:util";
import type { CheckpointRows } from "./view-store.js";

/** The first way in which saved checkpoints differ from a fresh fold's. The latest may rightly not be saved yet. */
export function firstDifference(
  saved: readonly CheckpointRows[],
  fresh: readonly CheckpointRows[],
): string | undefined {
  for (const [index, { version, rows }] of saved.entries()) {
    const wanted = fresh[index]?.rows;
    if (!wanted) return `it has rows for version ${version}, which a fresh fold has not`;
    for (const address of new Set([...rows.keys(), ...wanted.keys()])) {
      const row = wanted.has(address) ? JSON.parse(JSON.stringify(wanted.get(address))) : undefined;
      if (!isDeepStrictEqual(rows.get(address), row))
        return `the row ${JSON.stringify(address)} at version ${version} differs from a fresh fold`;
    }
  }
  return undefined;
}
