import type { AssetKind, Assets } from "../../domain/asset.js";
import type { AssetEdit } from "../../domain/asset-edit.js";
import { LorelogError } from "../../domain/errors.js";
import { isJsonObject, type Json } from "../../domain/json.js";
import { setMember } from "../../domain/sliced-json.js";
import { patchesInSlices } from "../../domain/stored-write.js";
import { pause } from "../../domain/time-slice.js";
import { mostWeight, requireWeight, weightInSlices } from "../../domain/weight.js";
import type { NewEvent } from "../../events/catalogue.js";
import { type LogReader, readPages } from "../../events/log.js";
import { listingOf } from "../../projections/library.js";
import type { Access } from "../access.js";
import { runCommand } from "../command.js";
import type { Decision } from "../decision.js";
import { notFound } from "../lookup.js";
import { findOwnerStream, type ReadModel } from "../read-model.js";
import { listingEvents } from "./listing-events.js";
import { latestLibrary, type OwnedListing, refOf, soughtAsset } from "./listings.js";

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
  /** Whether a file was imported as this version. */
  imported: boolean;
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
  checkWritable(access, kind, listing);
  const stream = { id: listing.stream, kind, owner, alias: id };
  const { decision, version } = await runCommand(runtime, {
    subject: stream,
    async read() {
      const home = await findOwnerStream(runtime, owner);
      const listed = home && listingOf((await latestLibrary(runtime, home)).view, kind, id);
      if (listed?.stream !== stream.id) throw notFound(soughtAsset(kind, id), []);
      const [version = 0] = await runtime.log.heads([stream.id]);
      return { stream, version, before: await runtime.assets.value(kind, stream.id, version) };
    },
    async decide({ version, before }): Promise<Decision & Pick<Edited<Kind>, "before" | "after">> {
      const { value: after, ...note } = await revise(before, version);
      await pause();
      // An undo's value comes from the log, so it is JSON already.
      const patches = await patchesInSlices(before as Json, note.undoes ? (after as Json) : asJson(after, before));
      if (patches.length === 0 && note.undoes === undefined) return { events: [], before, after };
      const bytes = await weightInSlices(after);
      if (bytes > mostWeight.asset && bytes > (await weightInSlices(before)))
        requireWeight(bytes, mostWeight.asset, `The ${kind}`);
      const edited = { type: `${kind}.edited`, data: { ...note, patches } } as NewEvent;
      const ownerEvents = await listingEvents(runtime.stacks, kind, refOf(listing), after);
      return { events: [edited], ownerEvents, before, after };
    },
  });
  const { events, before, after } = decision as NonNullable<typeof decision>;
  return { version, changed: events.length > 0, before, after };
}

export function checkWritable(access: Access, kind: AssetKind, { owner, name }: OwnedListing): void {
  if (access.owner === undefined || access.owner === owner) return;
  throw new LorelogError("forbidden", `The ${kind} "${name}" is shared. Import your own copy to change it.`);
}

/** Drops undefined fields. What it shares with `known` is kept as it is, so that comparing the two skips it. */
function asJson(value: unknown, known: unknown): Json {
  if (value === known || typeof value === "string") return value as Json;
  if (Array.isArray(value)) {
    const items: unknown[] = Array.isArray(known) ? known : [];
    const shared = items.length > 0 ? new Set(items) : undefined;
    return value.map((item, index) => (shared?.has(item) ? item : asJson(item ?? null, items[index])));
  }
  if (typeof value === "boolean" || value === null) return value;
  if (!isJsonObject(value) || "toJSON" in value) return JSON.parse(JSON.stringify(value ?? null));
  const [copy, fields] = [{}, isJsonObject(known) ? known : undefined];
  for (const key of Object.keys(value))
    if (value[key] !== undefined) setMember(copy, key, asJson(value[key], fields?.[key]));
  return copy;
}

/** Oldest first. */
export async function assetHistory({ log }: ReadModel, { stream }: OwnedListing): Promise<AssetChange[]> {
  const [head = 0] = await log.heads([stream]);
  return changesBetween(log, stream, 0, head);
}

/** Of an import, the history needs only the time. */
const editTypes = new Set(["preset.edited", "card.edited", "lorebook.edited"]);

/** The imports and edits that lead from one version to another. */
export async function changesBetween(log: LogReader, stream: string, from: number, to: number): Promise<AssetChange[]> {
  const changes = new Map<number, AssetChange>();
  for await (const page of readPages(log, stream, from + 1, to, editTypes)) {
    for (const { version, time, type, data } of page) {
      if (type.endsWith(".imported"))
        changes.set(version, { version, time, summary: "imported", imported: true, undone: false });
      if (!("patches" in data)) continue;
      const { patches: _, ...note } = data as AssetEdit;
      changes.set(version, { version, time, ...note, imported: false, undone: false });
      const undone = changes.get(note.undoes ?? 0);
      if (undone) undone.undone = true;
    }
  }
  return [...changes.values()];
}

/** Takes back the latest change that still stands. Undoing again goes further back. */
export async function undoAssetChange<Kind extends AssetKind>(
  access: Access,
  kind: Kind,
  listing: OwnedListing,
  by?: string,
): Promise<Edited<Kind> & { undone: AssetChange }> {
  const { runtime } = access;
  let undone!: AssetChange;
  const edited = await editAsset(access, kind, listing, async (_, head) => {
    const history = await changesBetween(runtime.log, listing.stream, 0, head);
    const latest = history.slice(1).findLast((change) => !change.undone && change.undoes === undefined);
    if (!latest) {
      throw new LorelogError("nothing_to_undo", `The ${kind} "${listing.name}" is as it was first imported.`);
    }
    undone = { ...latest, undone: true };
    const value = await runtime.assets.value(kind, listing.stream, latest.version - 1);
    return { value, summary: `undo: ${latest.summary}`, by, uid: latest.uid, undoes: latest.version };
  });
  return { ...edited, undone };
}
