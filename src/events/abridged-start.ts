import type { StoredWrite } from "../domain/stored-write.js";
import type { EventData } from "./catalogue.js";

/*
 * A preset's `setvar`s are the same turn after turn, and can outweigh the chat a hundred times. So the log stores a
 * generation's start as its difference from an earlier one that it holds whole.
 */

export type Start = EventData<"generation.started">;

/** A number is that many writes, as the base has them at the same place. */
type Writes = (StoredWrite | number)[];

export interface AbridgedStart extends Omit<Start, "reads" | "writes" | "globalWrites" | "build"> {
  /** Absent when they are the base's. */
  reads?: Start["reads"];
  writes?: Writes;
  globalWrites?: Writes;
  /** A number in `lore` is the uid of an entry in the same book as the one before. */
  build: Omit<Start["build"], "lore"> & { lore: (string | number)[] };
}

function same(a: unknown, b: unknown): boolean {
  return a === b || (typeof a === "object" && JSON.stringify(a) === JSON.stringify(b));
}

function sameWrite(a: StoredWrite, b: StoredWrite | undefined): boolean {
  return (
    a.key === b?.key && a.item === b.item && a.base === b.base && same(a.value, b.value) && same(a.patches, b.patches)
  );
}

function abridgeWrites(writes: StoredWrite[] | undefined, base: StoredWrite[] = []): Writes | undefined {
  if (!writes) return undefined;
  const runs: Writes = [];
  for (const [index, write] of writes.entries()) {
    const last = runs.at(-1);
    if (!sameWrite(write, base[index])) runs.push(write);
    else if (typeof last === "number") runs[runs.length - 1] = last + 1;
    else runs.push(1);
  }
  return runs;
}

function restoreWrites(runs: Writes, base: StoredWrite[] = []): StoredWrite[] {
  const writes: StoredWrite[] = [];
  for (const run of runs) {
    if (typeof run !== "number") writes.push(run);
    else for (let left = run; left > 0; left--) writes.push(base[writes.length] as StoredWrite);
  }
  return writes;
}

function bookOf(entry: string): string {
  return entry.slice(0, entry.lastIndexOf(".") + 1);
}

function abridgeLore(lore: string[]): (string | number)[] {
  return lore.map((entry, index) => {
    const book = bookOf(lore[index - 1] ?? "");
    const uid = Number(entry.slice(book.length));
    return Number.isSafeInteger(uid) && entry === book + uid ? uid : entry;
  });
}

function restoreLore(lore: (string | number)[]): string[] {
  let book = "";
  return lore.map((entry) => {
    if (typeof entry === "number") return book + entry;
    book = bookOf(entry);
    return entry;
  });
}

export function abridge(start: Start, base: Start): AbridgedStart {
  return {
    ...start,
    reads: same(start.reads, base.reads) ? undefined : start.reads,
    writes: abridgeWrites(start.writes, base.writes),
    globalWrites: abridgeWrites(start.globalWrites, base.globalWrites),
    build: { ...start.build, lore: abridgeLore(start.build.lore) },
  };
}

/** It takes over `abridged`, which must be freshly decoded. */
export function restore(abridged: AbridgedStart, base: Start): Start {
  abridged.reads ??= base.reads;
  abridged.writes &&= restoreWrites(abridged.writes, base.writes);
  abridged.globalWrites &&= restoreWrites(abridged.globalWrites, base.globalWrites);
  abridged.build.lore = restoreLore(abridged.build.lore);
  return abridged as Start;
}
