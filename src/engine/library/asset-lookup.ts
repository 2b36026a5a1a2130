import { type AssetKind, sharedOwner } from "../../domain/asset.js";
import { eachStream } from "../../events/log.js";
import { listingOf, listingsNamed } from "../../projections/library.js";
import type { Access } from "../access.js";
import { idSchema, parseArgument } from "../arguments.js";
import { lookUp, notFound, prefixesFor } from "../lookup.js";
import { findOwnerStream, type ReadModel } from "../read-model.js";
import { yieldToEventLoop } from "../time-slice.js";
import { latestLibrary, listLibrary, type OwnedListing, ownedListing, soughtAsset } from "./listings.js";
import { isRef, refusal, rightOf } from "./rights.js";
import { LibrarySnapshot } from "./snapshot.js";

/** An asset that the caller is about to read or change. */
export async function findAsset(
  access: Access,
  kind: AssetKind,
  reference: string,
  purpose?: "read" | "change",
  noun?: string,
): Promise<OwnedListing> {
  return requireReadable(access, kind, await findListing(access, kind, reference, purpose, noun));
}

export function mayRead({ owner }: Pick<Access, "owner">, listing: OwnedListing): boolean {
  return owner === undefined || rightOf(owner, listing.owner, listing) === "read";
}

export function requireReadable({ owner }: Access, kind: AssetKind, listing: OwnedListing): OwnedListing {
  const right = owner === undefined ? "read" : rightOf(owner, listing.owner, listing);
  if (right === "read") return listing;
  throw refusal(kind, listing, right);
}

/** The asset with this `ref`, whoever owns it, unless it is hidden from the caller. */
export async function findByRef({ runtime, owner }: Access, kind: AssetKind, reference: string) {
  const reader = isRef(reference) ? (owner ?? (await runtime.log.stream(reference))?.owner) : undefined;
  return reader === undefined ? undefined : (await LibrarySnapshot.open(runtime, reader)).byRef(kind, reference);
}

/** An asset that the caller sees in its list, and perhaps may not read. */
export async function findListing(
  access: Access,
  kind: AssetKind,
  reference: string,
  purpose: "read" | "change" = "read",
  noun: string = kind,
): Promise<OwnedListing> {
  parseArgument(idSchema, reference, noun);
  const [sought, prefixes] = [soughtAsset(noun, reference), prefixesFor(access.runtime, purpose)];
  if (access.owner !== undefined)
    return (await LibrarySnapshot.open(access.runtime, access.owner)).find(kind, reference, noun, prefixes);
  const streams = await access.runtime.log.streams({ kind, alias: reference });
  // The shared one is the administrator's own, and no owner may put it out of reach by taking its id.
  const stream = streams.length === 1 ? streams[0] : streams.find(({ owner }) => owner === sharedOwner);
  const listing = stream && (await listedAs(access.runtime, kind, stream.owner, reference));
  if (listing) return listing;
  // The id of a deleted asset does not pass to another owner's, or to one that has it for a name.
  if (stream && prefixes === "none") throw notFound(sought, []);
  const named = streams.length === 0 ? await sharedNamed(access.runtime, kind, reference) : undefined;
  return named ?? lookUp(await visibleAssets(access, kind), sought, prefixes);
}

/** As with an id, the administrator's own comes first, and finding it reads no other owner. */
async function sharedNamed(model: ReadModel, kind: AssetKind, name: string): Promise<OwnedListing | undefined> {
  const home = await findOwnerStream(model, sharedOwner);
  const library = home && (await latestLibrary(model, home));
  const [listing, another] = library ? listingsNamed(library.view, kind, name) : [];
  return library && listing && !another ? ownedListing(library, listing) : undefined;
}

/** One owner's asset by its exact id, whatever its visibility. */
export async function listedAs(model: ReadModel, kind: AssetKind, owner: string, id: string) {
  const home = await findOwnerStream(model, owner);
  const library = home && (await latestLibrary(model, home));
  const listing = library && listingOf(library.view, kind, id);
  return library && listing && ownedListing(library, listing);
}

export async function visibleAssets({ runtime, owner }: Access, kind: AssetKind): Promise<OwnedListing[]> {
  if (owner !== undefined) return (await LibrarySnapshot.open(runtime, owner)).list(kind);
  const listings: OwnedListing[][] = [];
  for await (const stream of eachStream(runtime.log, { kind: "owner" })) {
    await yieldToEventLoop(runtime);
    listings.push(await listLibrary(runtime, await latestLibrary(runtime, stream), kind));
  }
  return listings.flat();
}
