import type { AssetKind, Assets } from "../domain/asset.js";
import type { AssetEdit } from "../domain/asset-edit.js";
import { LorelogError } from "../domain/errors.js";
import type { Json } from "../domain/json.js";
import { patchesBetween } from "../domain/stored-write.js";
import type { NewEvent } from "../events/catalogue.js";
import { readPages, type StreamWrite } from "../events/log.js";
import type { Access } from "./access.js";
import { retryingConflicts } from "./command-queue.js";
import type { Runtime } from "./runtime.js";
import type { OwnedListing } from "./shelf.js";

export interface Revision<Kind extends AssetKind> extends Omit<AssetEdit, "patches"> {
  /** The whole new value. Only its difference is stored. */
  value: Assets[Kind];
}

export interface Edited<Kind extends AssetKind> {
  version: number;
  changed: boolean;
  before: Assets[Kind];
  after: Assets[Kind];
}

/** One step of an asset's history. */
export interface AssetChange extends Omit<AssetEdit, "patches"> {
  version: number;
  time: number;
  undone: boolean;
}

/** `revise` is asked again whenever another process got in first, so no update is lost. It must not change `value`. */
export async function editAsset<Kind extends AssetKind>(
  access: Access,
  kind: Kind,
  listing: OwnedListing,
  revise: (value: Assets[Kind], version: number) => Revision<Kind> | Promise<Revision<Kind>>,
): Promise<Edited<Kind>> {
  const { runtime } = access;
  const { id, owner } = listing;
  if (access.owner !== undefined && access.owner !== owner) {
    throw new LorelogError("forbidden", `The ${kind} "${listing.name}" is shared. Import your own copy to change it.`);
  }
  const attempt = async (): Promise<Edited<Kind>> => {
    const [head = 0] = await runtime.log.heads([listing.stream]);
    const before = await runtime.assets.value(kind, listing.stream, head);
    const { value: after, ...note } = await revise(before, head);
    const patches = patchesBetween(before as Json, JSON.parse(JSON.stringify(after)));
    if (patches.length === 0 && note.undoes === undefined) return { version: head, changed: false, before, after };
    const edited = { type: `${kind}.edited`, data: { ...note, patches } } as NewEvent;
    const listed: NewEvent = {
      type: "asset.listed",
      data: { kind, asset: { id, stream: listing.stream }, name: after.name },
    };
    const writes: StreamWrite[] = [
      { stream: { id: listing.stream, kind, owner, alias: id }, expected: head, events: [edited] },
      { stream: await runtime.owners.ensure(owner), expected: "any", events: [listed] },
    ];
    return { version: await runtime.log.append(writes, { time: runtime.clock() }), changed: true, before, after };
  };
  return runtime.queue.run(listing.stream, () => retryingConflicts(attempt));
}

/** Oldest first. */
export async function assetHistory({ log }: Runtime, { stream }: OwnedListing): Promise<AssetChange[]> {
  const [head = 0] = await log.heads([stream]);
  const changes = new Map<number, AssetChange>();
  for await (const page of readPages(log, stream, 1, head)) {
    for (const { version, time, data } of page) {
      if ("digest" in data) changes.set(version, { version, time, summary: "imported", undone: false });
      if (!("patches" in data)) continue;
      const { summary, by, undoes } = data;
      changes.set(version, { version, time, summary, by, undoes, undone: false });
      const undone = changes.get(undoes ?? 0);
      if (undone) undone.undone = true;
    }
  }
  return [...changes.values()];
}

/** Takes back the latest change that still stands. Undoing again goes further back. */
export function undoAssetChange<Kind extends AssetKind>(
  access: Access,
  kind: Kind,
  listing: OwnedListing,
  by?: string,
): Promise<Edited<Kind>> {
  const { runtime } = access;
  return editAsset(access, kind, listing, async () => {
    const history = await assetHistory(runtime, listing);
    const latest = history.slice(1).findLast(({ undone, undoes }) => !undone && undoes === undefined);
    if (!latest) {
      throw new LorelogError("nothing_to_undo", `The ${kind} "${listing.name}" is as it was first imported.`);
    }
    const value = await runtime.assets.value(kind, listing.stream, latest.version - 1);
    return { value, summary: `undo: ${latest.summary}`, by, undoes: latest.version };
  });
}
