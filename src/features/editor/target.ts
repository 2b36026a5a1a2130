import { sharedOwner } from "../../domain/asset.js";
import type { UidRanges } from "../../domain/uid-ranges.js";
import type { Access } from "../../engine/access.js";
import { listedAs, mayRead } from "../../engine/library/asset-lookup.js";
import type { OwnedListing } from "../../engine/library/listings.js";
import type { Runtime } from "../../engine/runtime.js";
import { usedUidTable } from "../../projections/asset-versions.js";
import type { Editable } from "./tools/change.js";

/** The stored card or lorebook that a tool reads, or that a proposal would change. */
export interface Target {
  kind: "card" | "lorebook";
  listing: OwnedListing;
}

/** A target at one version. */
export interface TargetState {
  version: number;
  value: Editable;
  usedUids: UidRanges;
}

/** Undefined alike for what was deleted, what the caller may not read, and what never was. */
export async function targetOfStream({ runtime, owner }: Access, id: string): Promise<Target | undefined> {
  const stream = await runtime.log.stream(id);
  if (stream?.kind !== "card" && stream?.kind !== "lorebook") return undefined;
  if (owner !== undefined && stream.owner !== owner && stream.owner !== sharedOwner) return undefined;
  const listing = await listedAs(runtime, stream.kind, stream.owner, stream.alias);
  return listing?.stream === id && mayRead({ owner }, listing) ? { kind: stream.kind, listing } : undefined;
}

export async function stateOf(runtime: Runtime, { kind, listing }: Target, at?: number): Promise<TargetState> {
  const version = at ?? (await runtime.log.heads([listing.stream]))[0] ?? 0;
  const usedUids = (await runtime.views.assets.at(listing.stream, version)).get(usedUidTable) ?? [];
  return { version, value: await runtime.assets.value(kind, listing.stream, version), usedUids };
}
