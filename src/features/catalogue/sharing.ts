import { type AssetKind, sharedOwner } from "../../domain/asset.js";
import { LorelogError } from "../../domain/errors.js";
import type { Visibility } from "../../domain/visibility.js";
import type { Access } from "../../engine/access.js";
import { requireOwn } from "../../engine/library/asset-deletion.js";
import { type OwnedListing, refOf } from "../../engine/library/listings.js";
import { changeOwner } from "../../engine/library/owner-command.js";

export function requireShareable(kind: AssetKind, owner: string, visibility: Visibility | undefined): void {
  if (kind === "card" || owner === sharedOwner || (visibility ?? "private") === "private") return;
  throw new LorelogError(
    "forbidden",
    `An owner can share cards only, and a card's linked book goes with it. Ask the administrator to share a ${kind}.`,
  );
}

export async function setVisibility(
  access: Access,
  kind: AssetKind,
  listing: OwnedListing,
  visibility: Visibility,
): Promise<OwnedListing> {
  requireOwn(access, kind, listing);
  requireShareable(kind, listing.owner, visibility);
  await changeOwner(access.runtime, listing.owner, async (library) =>
    library.ownSharing(listing).visibility === visibility
      ? []
      : [{ type: "asset.shared", data: { kind, asset: refOf(listing), visibility } }],
  );
  return { ...listing, visibility };
}
