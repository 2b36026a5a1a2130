import { type AssetKind, sharedOwner } from "../../domain/asset.js";
import { sortedAfter } from "../../domain/sliced-lists.js";
import { eachStream } from "../../events/log.js";
import type { Access } from "../access.js";
import { findOwnerStream } from "../read-model.js";
import { yieldToEventLoop } from "../time-slice.js";
import { visibleAssets } from "./asset-lookup.js";
import { latestLibrary, listLibrary, type OwnedListing } from "./listings.js";

interface Place {
  owner?: string;
  name: string;
  id: string;
}

/** Only a name's start counts, so that a cursor need hold no more. */
function keyOf({ name, owner = sharedOwner, id }: Place): string {
  return [name.slice(0, 64).toLowerCase(), owner, id].join("\n");
}

function following(listings: readonly OwnedListing[], after: Place | undefined): Promise<OwnedListing[]> {
  return sortedAfter(listings, keyOf, after && keyOf(after));
}

/** An owner's page goes by name, and the administrator's by owner and then name. */
export async function assetPage(
  access: Access,
  kind: AssetKind,
  after: Place | undefined,
  limit = Number.POSITIVE_INFINITY,
): Promise<OwnedListing[]> {
  if (access.owner !== undefined) return (await following(await visibleAssets(access, kind), after)).slice(0, limit);
  const { runtime } = access;
  const lastOwner = after && (after.owner ?? sharedOwner);
  let page: OwnedListing[] = [];
  let listed: string | undefined;
  // No id is empty, so this begins with the first asset of the last page's last owner.
  const start = lastOwner === undefined ? undefined : { owner: lastOwner, alias: "" };
  for await (const { owner } of eachStream(runtime.log, { kind, after: start })) {
    await yieldToEventLoop(runtime);
    const home = owner === listed ? undefined : await findOwnerStream(runtime, owner);
    listed = owner;
    if (!home) continue;
    const own = await listLibrary(runtime, await latestLibrary(runtime, home), kind);
    page = page.concat(await following(own, owner === lastOwner ? after : undefined));
    if (page.length >= limit) break;
  }
  return page.slice(0, limit);
}
