import type { z } from "zod";
import { noBindings } from "../domain/bindings.js";
import { settingsPatchSchema } from "../domain/chat-settings.js";
import { LorelogError } from "../domain/errors.js";
import { randomId } from "../domain/random-id.js";
import type { NewEvent } from "../events/catalogue.js";
import { readPages } from "../events/log.js";
import { newStream, type Stream } from "../events/stream.js";
import { prepareGreetings } from "../prompt/index.js";
import { idSchema, seedSchema } from "./arguments.js";
import { bindingInputSchema, resolveBindings } from "./binding-input.js";
import { append, type Decision } from "./chat-command.js";
import { appendToDraft, ChatState, openDraft } from "./chat-state.js";
import { joinDecisions, type newMessageSchema, openCast, storeMessage } from "./message-commands.js";
import type { Runtime } from "./runtime.js";
import { type BoundMember, type Cast, loadScene, newSeed } from "./scene.js";
import { Shelf } from "./shelf.js";
import { authorWrites, unlessEmpty } from "./store-commands.js";
import { giveWay } from "./time-slice.js";

export const newChatSchema = bindingInputSchema.extend({
  /** The host's own id; random by default. */
  id: idSchema.optional(),
  owner: idSchema.optional(),
  settings: settingsPatchSchema.optional(),
  /** Decides `{{pick}}` and the greetings' rolls; random by default. */
  seed: seedSchema.optional(),
});
export type NewChat = z.input<typeof newChatSchema>;

export async function createdEvent(shelf: Shelf, input: z.output<typeof newChatSchema>): Promise<NewEvent> {
  const bindings = { ...noBindings, ...(await resolveBindings(shelf, input)) };
  return { type: "chat.created", data: { seed: input.seed ?? newSeed(), bindings, settings: input.settings ?? {} } };
}

export async function createChat(
  runtime: Runtime,
  owner: string,
  input: z.output<typeof newChatSchema>,
): Promise<Stream> {
  const stream = newStream("chat", owner, input.id ?? randomId());
  const created = await createdEvent(await Shelf.open(runtime, owner), input);
  const state = (await ChatState.at(runtime, stream, 0)).with([created]);
  await append(state, joinDecisions({ events: [created] }, await greet(state)));
  return stream;
}

/** A chat in memory that begins with these messages, and with no greeting unless there are none. */
export async function createDraft(
  runtime: Runtime,
  owner: string,
  input: z.output<typeof newChatSchema>,
  messages: readonly z.output<typeof newMessageSchema>[],
): Promise<Stream> {
  const stream = newStream("chat", owner, input.id ?? randomId());
  await openDraft(runtime, stream);
  appendToDraft(stream, [await createdEvent(await Shelf.open(runtime, owner), input)]);
  const empty = await ChatState.latest(runtime, stream);
  if (messages.length === 0) appendToDraft(stream, (await greet(empty)).events);
  const cast = await openCast(empty);
  for (const [index, message] of messages.entries()) {
    await giveWay(runtime);
    const state = await ChatState.latest(runtime, stream);
    appendToDraft(stream, (await storeMessage(state, cast, { ...message, id: `draft-${index}` })).events);
  }
  return stream;
}

/** Each card opens the chat with one message, whose swipes are its greetings. */
export async function greet(empty: ChatState, given?: Cast): Promise<Decision> {
  const cast = given ?? (await openCast(empty));
  let decision: Decision = { events: [] };
  for (const speaker of cast.members) {
    decision = joinDecisions(decision, await greeting(empty.with(decision.events), cast, speaker));
  }
  return decision;
}

async function greeting(state: ChatState, cast: Cast, speaker: BoundMember): Promise<Decision> {
  const { runtime } = state;
  const scene = await loadScene(state, cast, {
    speaker,
    seed: (cast.setup.seed + state.messages.timeline.count) >>> 0,
  });
  const greetings = await prepareGreetings(scene, { scripts: runtime.sandbox.forOwner(state.stream.owner) });
  const store = await state.store();
  const author = speaker.binding.card.id;
  const id = randomId();
  const events = greetings.map(({ text, effects, diagnostics }, swipe): NewEvent => {
    const writes = authorWrites(runtime, store, effects.variables, diagnostics);
    const outcome = { writes, diagnostics: unlessEmpty(diagnostics) };
    if (swipe > 0) return { type: "swipe.added", data: { messageId: id, swipe, content: text, ...outcome } };
    const message = {
      id,
      role: "assistant" as const,
      name: speaker.card.name,
      author,
      sentAt: scene.now,
      swipes: [text],
    };
    return { type: "message.added", data: { message, ...outcome } };
  });
  // Beneath the greeting's own writes, these stay when it goes.
  const writes = state.setup.settings.storeMode === "flat" && greetings[0]?.effects.variables;
  if (writes && writes.length > 0) {
    events.unshift({ type: "store.written", data: { writes: authorWrites(runtime, store, writes, []) } });
  }
  return { events, globalWrites: greetings[0]?.effects.globalVariables };
}

/** The copies keep their versions, as views and patches point at events by version. */
export async function forkChat(source: ChatState, id: string, lastMessageId: string | undefined): Promise<Stream> {
  const { runtime, openGeneration } = source;
  const copies: NewEvent[][] = [];
  for await (const page of readPages(runtime.log, source.stream.id, 1, source.version)) {
    copies.push(page);
    await giveWay(runtime);
  }
  const own: NewEvent[] = [{ type: "chat.forked", data: { from: source.stream.alias } }];
  if (openGeneration) own.push({ type: "generation.cancelled", data: { id: openGeneration.id } });
  if (lastMessageId !== undefined) {
    await source.message(lastMessageId);
    for (let later = source.messages.timeline.last; later !== undefined && later !== lastMessageId; ) {
      own.push({ type: "message.deleted", data: { messageId: later } });
      later = source.messages.row(later)?.previous;
    }
  }
  const stream = newStream("chat", source.stream.owner, id);
  await runtime.log.append([{ stream, expected: 0, events: [...copies.flat(), ...own] }], { time: runtime.clock() });
  return stream;
}

export async function stateAt(runtime: Runtime, stream: Stream, version: number | undefined): Promise<ChatState> {
  const latest = await ChatState.latest(runtime, stream);
  if (version === undefined || version === latest.version) return latest;
  if (version >= 1 && version < latest.version) return ChatState.at(runtime, stream, version);
  throw new LorelogError(
    "version_not_found",
    `The chat "${stream.alias}" has no version ${version}. Choose from 1 to ${latest.version}.`,
  );
}
