import { type AssetKind, type AssetRef, sharedOwner } from "../../domain/asset.js";
import type { Bindings } from "../../domain/bindings.js";
import { LorelogError } from "../../domain/errors.js";
import type { NewEvent } from "../../events/catalogue.js";
import { eachHead, eachStream } from "../../events/log.js";
import { setupTable } from "../../projections/chat-setup.js";
import { globalBookTable } from "../../projections/library.js";
import type { Access } from "../access.js";
import type { Runtime } from "../runtime.js";
import { yieldToEventLoop } from "../time-slice.js";
import { type OwnedListing, refOf } from "./listings.js";
import { changeOwner } from "./owner-command.js";
import { LibrarySnapshot } from "./snapshot.js";

/** What a feature has built on an asset. */
export interface Dependants {
  /** Those that keep the asset from being deleted, in words. */
  users: string[];
  /** These events delete the ones that go with the asset. */
  events: NewEvent[];
  /** Whether a chat is bound to one of those that would go. */
  isBound(bindings: Bindings): boolean;
  cleanUp(): Promise<void>;
}

interface Owned {
  name: string;
  owner: string;
}

export function requireOwn(access: Access, noun: string, { name, owner }: Owned): void {
  if (access.owner === undefined || access.owner === owner) return;
  throw new LorelogError(
    "forbidden",
    `The ${noun} "${name}" is shared. Only the administrator can change or delete it.`,
  );
}

export async function deleteAsset(
  access: Access,
  kind: AssetKind,
  listing: OwnedListing,
  dependantsOf: (runtime: Runtime, listing: OwnedListing) => Promise<Dependants>,
  noun: string = kind,
): Promise<void> {
  const { runtime } = access;
  requireOwn(access, noun, listing);
  let dependants: Dependants | undefined;
  await changeOwner(runtime, listing.owner, async () => {
    dependants = await dependantsOf(runtime, listing);
    const { users, events, isBound } = dependants;
    const uses = async (bindings: Bindings, library: () => Promise<LibrarySnapshot>) =>
      isBound(bindings) || (await assetsOf(bindings, kind, library)).some((ref) => ref?.stream === listing.stream);
    refuseIfUsed(noun, listing, [
      ...(await chatsUsing(runtime, listing.owner, uses)),
      ...users,
      ...(kind === "lorebook" ? await globalUses(runtime, listing) : []),
    ]);
    return [...events, { type: "asset.unlisted", data: { kind, asset: refOf(listing) } }];
  });
  await dependants?.cleanUp();
}

/** Books count also when the persona or a card links to them by name. */
async function assetsOf(
  { preset, members, books, persona }: Bindings,
  kind: AssetKind,
  open: () => Promise<LibrarySnapshot>,
) {
  if (kind === "preset") return [preset];
  if (kind === "card") return members.map(({ card }) => card);
  const library = await open();
  const linked: (AssetRef | undefined)[] = [];
  for (const { card } of members) {
    if (typeof (await library.right("card", card)) === "object") continue;
    const { linkedBook } = await library.asset("card", card);
    if (linkedBook) linked.push(await library.linkedBook(card, linkedBook));
  }
  return [
    ...books,
    ...members.flatMap((member) => member.books),
    ...linked,
    persona?.book ? library.linked(kind, persona.book) : null,
  ];
}

export async function chatsUsing(
  runtime: Runtime,
  owner: string,
  uses: (bindings: Bindings, library: () => Promise<LibrarySnapshot>) => boolean | Promise<boolean>,
): Promise<string[]> {
  const users: string[] = [];
  const query = { kind: "chat", owner: owner === sharedOwner ? undefined : owner } as const;
  for await (const { stream: chat, version } of eachHead(runtime.log, query)) {
    await yieldToEventLoop(runtime);
    const setup = (await runtime.views.setup.at(chat.id, version)).get(setupTable);
    // A hosted chat is bound anew before its next prompt.
    if (
      setup &&
      !setup.bindings.hosted &&
      (await uses(setup.bindings, () => LibrarySnapshot.open(runtime, chat.owner, { play: new Set() })))
    )
      users.push(describeUser("the chat", chat.alias, chat.owner, owner));
  }
  return users;
}

async function globalUses(runtime: Runtime, book: OwnedListing): Promise<string[]> {
  const users: string[] = [];
  const readers = book.owner === sharedOwner ? eachStream(runtime.log, { kind: "owner" }) : [book];
  for await (const { owner } of readers) {
    await yieldToEventLoop(runtime);
    const books = (await LibrarySnapshot.open(runtime, owner)).own(globalBookTable) ?? [];
    if (books.some(({ stream }) => stream === book.stream))
      users.push(describeUser("the global books", "", owner, book.owner));
  }
  return users;
}

/** Another owner is named only to the administrator, who alone deletes what is shared. */
export function describeUser(noun: string, name: string, user: string, owner: string): string {
  return [noun, name && `"${name}"`, user !== owner && `of "${user}"`].filter(Boolean).join(" ");
}

export function refuseIfUsed(noun: string, { name }: Owned, users: readonly string[]): void {
  if (users.length === 0) return;
  const more = users.length > 3 ? ` and ${users.length - 3} more` : "";
  throw new LorelogError(
    "asset_in_use",
    `The ${noun} "${name}" is used by ${users.slice(0, 3).join(", ")}${more}. Change that first.`,
  );
}
