import type { AssetKind, AssetRef } from "../../domain/asset.js";
import { mapInSlices } from "../../domain/sliced-lists.js";
import type { Sharing } from "../../domain/visibility.js";
import type { Stream } from "../../events/stream.js";
import { type Listing, listingOf } from "../../projections/library.js";
import type { View } from "../../projections/view.js";
import type { Sought } from "../lookup.js";
import type { ReadModel } from "../read-model.js";
import { sharingOf } from "./rights.js";

export interface OwnedListing extends Listing, Sharing {
  owner: string;
}

export interface OwnerLibrary {
  stream: Stream;
  view: View;
}

export function ownedListing({ stream: { owner }, view }: OwnerLibrary, listing: Listing): OwnedListing {
  return { ...listing, owner, ...sharingOf(view, owner, listing.stream) };
}

export async function listLibrary(
  { log }: ReadModel,
  { stream, view }: OwnerLibrary,
  kind: AssetKind,
): Promise<OwnedListing[]> {
  const { owner } = stream;
  const listings = await mapInSlices(await log.streams({ kind, owner }), ({ alias }) => listingOf(view, kind, alias));
  return listings.flatMap((listing) => (listing ? ownedListing({ stream, view }, listing) : []));
}

export async function latestLibrary({ log, views }: ReadModel, stream: Stream): Promise<OwnerLibrary> {
  const [head = 0] = await log.heads([stream.id]);
  return { stream, view: await views.library.at(stream.id, head) };
}

export function soughtAsset(noun: string, reference: string): Sought {
  return { noun, reference, code: "asset_not_found", cure: `Import it, or list the ${noun}s to see their ids.` };
}

export function refOf({ id, stream }: AssetRef): AssetRef {
  return { id, stream };
}
