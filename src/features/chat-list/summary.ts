import { copyMetadata } from "../../domain/chat-details.js";
import { type ChatInfo, infoOf } from "../../engine/chat/info.js";
import { withFollowedPersona } from "../../engine/chat/prompt-input.js";
import type { ChatState } from "../../engine/chat/state.js";
import { latestLibrary } from "../../engine/library/listings.js";
import { findOwnerStream } from "../../engine/read-model.js";
import type { Runtime } from "../../engine/runtime.js";
import { listingOf } from "../../projections/library.js";

const previewLength = 300;
const noData: ReadonlySet<string> = new Set();

/** A chat with all that a row of a list shows. */
export async function summaryOf(runtime: Runtime, state: ChatState): Promise<ChatInfo> {
  const { title, metadata, archived = false } = state.details;
  const info = await infoOf(state);
  const followed =
    info.followsPersona && (await withFollowedPersona(await state.library(), state.setup)).bindings.persona;
  return {
    ...info,
    ...(followed && { persona: { ...followed } }),
    title,
    metadata: copyMetadata(metadata),
    archived,
    updatedAt: await updatedAtOf(runtime, state),
    characterName: await characterNameOf(runtime, state),
    lastMessage: await lastMessageOf(state),
  };
}

export async function updatedAtOf({ log }: Runtime, { stream, version, events }: ChatState): Promise<number> {
  const last = events.uncommitted.at(-1) ?? (await log.page(stream.id, [version], noData))[0];
  return last?.time ?? 0;
}

/** It reads listings and no card. A chat whose card is gone or closed to it, or that has none, goes by who spoke last. */
export async function characterNameOf(runtime: Runtime, state: ChatState): Promise<string | undefined> {
  const { setup, messages } = state;
  const library = await state.library();
  const names: string[] = [];
  for (const { card } of setup.bindings.members) {
    if (typeof (await library.right("card", card)) === "object") continue;
    const stream = await runtime.log.stream(card.stream);
    const maker = stream && (await findOwnerStream(runtime, stream.owner));
    const listing = maker && listingOf((await latestLibrary(runtime, maker)).view, "card", stream.alias);
    if (listing?.stream === card.stream) names.push(listing.name);
  }
  return names.length > 0 ? names.join(", ") : messages.nameOf(messages.timeline.lastCharacter);
}

async function lastMessageOf({ messages }: ChatState): Promise<ChatInfo["lastMessage"]> {
  const { last, lastUser, lastCharacter } = messages.timeline;
  const added = (id: string | undefined) => (id === undefined ? 0 : (messages.row(id)?.body.added ?? 0));
  const isShown = last !== undefined && !messages.row(last)?.body.hidden;
  const message = await messages.get(
    isShown ? last : added(lastUser) > added(lastCharacter) ? lastUser : lastCharacter,
  );
  return message && { name: message.name, text: message.text.slice(0, previewLength).replace(/\p{Cs}$/u, "") };
}
