import { randomId } from "../domain/random-id.js";
import type { NewEvent } from "../events/catalogue.js";
import { prepareGreetings } from "../prompt/index.js";
import type { Decision } from "./chat-command.js";
import type { ChatState } from "./chat-state.js";
import { joinDecisions, openCast } from "./message-commands.js";
import { type BoundMember, type Cast, loadScene } from "./scene.js";
import { authorWrites, unlessEmpty } from "./store-commands.js";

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
