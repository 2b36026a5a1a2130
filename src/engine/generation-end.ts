import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import type { Diagnostic } from "../domain/diagnostic.js";
import { LorelogError } from "../domain/errors.js";
import { finishReasonSchema, type ModelRun, usageSchema } from "../domain/generation.js";
import { type Block, blockSchema, type Content, contentOf } from "../domain/message.js";
import { randomId } from "../domain/random-id.js";
import type { EventData, NewEvent } from "../events/catalogue.js";
import type { OpenGeneration } from "../projections/chat-setup.js";
import { finishReply, splitReasoning } from "../prompt/index.js";
import { idSchema, textSchema } from "./arguments.js";
import type { Decision } from "./chat-command.js";
import type { ChatState } from "./chat-state.js";
import {
  type Ended,
  endOfGeneration,
  type Reply,
  replyOf,
  type Started,
  startOfGeneration,
  storedContent,
} from "./generation-state.js";
import { editEvent, messageIdTaken } from "./message-commands.js";
import { type Cast, loadCast, loadScene, settingsOf } from "./scene.js";
import { Shelf } from "./shelf.js";
import { authorWrites, unlessEmpty } from "./store-commands.js";
import { withoutReplaced } from "./turn.js";

export const completionSchema = z
  .strictObject({
    /** The model's answer. A `<think>` span in it becomes a think block. */
    text: textSchema.optional(),
    /** In place of `text`, when the provider gives reasoning apart. */
    blocks: z.array(blockSchema.extend({ text: textSchema })).optional(),
    finishReason: finishReasonSchema.default("stop"),
    /** The host's id for the new message of a `normal` or `regenerate` generation. */
    messageId: idSchema.optional(),
    /** What the host's own call used, for the record and the owner's sum. */
    model: idSchema.optional(),
    usage: usageSchema.optional(),
  })
  .refine(({ text, blocks }) => (text === undefined) !== (blocks === undefined), 'expected either "text" or "blocks"');
export type Completion = z.input<typeof completionSchema>;

type Completed = EventData<"generation.completed">;

export interface Ending extends Decision {
  completed: Completed;
  reply: Reply;
}

export async function completeGeneration(
  state: ChatState,
  id: string,
  completion: z.output<typeof completionSchema>,
  ownRun?: ModelRun,
): Promise<Ending> {
  const { runtime } = state;
  const { finishReason, model, usage } = completion;
  const run = ownRun ?? (model || usage ? { model, usage } : undefined);
  const raw = (completion.blocks ?? [{ type: "text", text: completion.text ?? "" }]).flatMap((block) =>
    block.type === "text" ? splitReasoning(block.text) : block,
  );
  const end = await endOfGeneration(state, id);
  if (end) return repeatedCompletion(state, end, contentOf(raw));

  const { setup } = state.openGeneration as OpenGeneration;
  const started = await startOfGeneration(state, id);
  const { type, target, seed, now, build: record } = started.data;

  const cast = await loadCast(await Shelf.open(runtime, state.stream.owner, started.data.reads), setup);
  const speaker = cast.members.find(({ binding }) => binding.card.id === started.data.speaker);
  const pendingApplied: NewEvent = { type: "generation.completed", data: { id, finishReason, writesBelongTo: "chat" } };
  const seen = withoutReplaced(state, type, target?.messageId).with([pendingApplied]);
  const scene = await loadScene(seen, cast, { speaker, seed, now });
  const tools = { scripts: runtime.sandbox.forOwner(state.stream.owner) };
  const { blocks, effects, diagnostics, macros } = await finishReply(
    scene,
    { type, blocks: raw, finishReason, record },
    tools,
  );

  const placed = await placeReply(state, cast, started, blocks, completion.messageId);
  const writesBelongTo = settingsOf(setup).storeMode === "flat" ? "chat" : placed ? "reply" : "nothing";
  const kept = writesBelongTo !== "nothing";
  const writes = kept ? authorWrites(runtime, await seen.store(), effects.variables, diagnostics) : undefined;
  const stored = placed?.content ?? contentOf(blocks);
  const completed: Completed = {
    id,
    finishReason,
    reply: placed?.reply,
    content: placed ? undefined : stored,
    raw: isDeepStrictEqual(contentOf(raw), stored) ? undefined : contentOf(raw),
    writesBelongTo,
    writes,
    macros: unlessEmpty(macros),
    diagnostics: unlessEmpty([...diagnostics, ...droppedSettings(run)]),
    run,
  };
  const events = [...(kept ? await rewriteFirstMessage(state, started) : []), ...(placed?.events ?? [])];
  const globals = new Map(
    [...(started.data.globalWrites ?? []), ...effects.globalVariables].map((write) => [write.key, write]),
  );
  return {
    events: [...events, { type: "generation.completed", data: completed }],
    globalWrites: kept ? [...globals.values()] : [],
    completed,
    reply: await replyOf(state.with(events), completed, stored),
  };
}

function droppedSettings({ dropped, connection }: ModelRun = {}): Diagnostic[] {
  if (!dropped) return [];
  const message = `The connection "${connection}" refused ${dropped.join(", ")}, so the reply was made without.`;
  return [{ code: "setting_refused", severity: "warn", message }];
}

/** A swipe or continuation whose message was deleted meanwhile becomes a message of its own, so that it is not lost. */
async function placeReply(state: ChatState, cast: Cast, started: Started, blocks: Block[], newId = randomId()) {
  const { type, target, speaker } = started.data;
  if (type === "quiet" || type === "impersonate") return undefined;
  const old = await state.messages.get(target?.messageId);
  let content = contentOf(blocks);
  if (old && type === "swipe") {
    const reply = { messageId: old.id, swipe: old.swipes.length };
    const events: NewEvent[] = [
      { type: "swipe.added", data: { ...reply, content } },
      { type: "swipe.selected", data: reply },
    ];
    return { reply, content, events };
  }
  if (old && target && type === "continue") {
    content = contentOf(withPostfix(old.swipes[target.swipe]?.text ?? "", blocks, cast.plan.continuePostfix));
    return {
      reply: target,
      content,
      events: [{ type: "message.continued", data: { ...target, content } }] satisfies NewEvent[],
    };
  }
  if (state.messages.row(newId)) throw messageIdTaken(state, newId);
  const name = cast.members.find(({ binding }) => binding.card.id === speaker)?.card.name ?? old?.name ?? "Assistant";
  const message = {
    id: newId,
    role: "assistant" as const,
    name,
    author: speaker,
    sentAt: state.runtime.clock(),
    swipes: [content],
  };
  const events: NewEvent[] = [{ type: "message.added", data: { message, after: old?.id } }];
  if (old) events.push({ type: "message.deleted", data: { messageId: old.id } });
  return { reply: { messageId: newId, swipe: 0 }, content, events };
}

/** The preset's postfix parts a continuation from the text before it, unless white space already does. */
function withPostfix(before: string, blocks: Block[], postfix: string): Block[] {
  const first = blocks.find(({ type }) => type === "text");
  if (!first || !/^\S\S$/.test(before.slice(-1) + first.text.charAt(0))) return blocks;
  return blocks.map((block) => (block === first ? { ...block, text: postfix + block.text } : block));
}

/** The build expanded message 0, and SillyTavern keeps that. An edit made since wins. */
async function rewriteFirstMessage(
  state: ChatState,
  { data: { firstMessage }, version }: Started,
): Promise<NewEvent[]> {
  const message = await state.messages.get(firstMessage?.messageId);
  if (!firstMessage || message?.swipeIndex !== firstMessage.swipe) return [];
  const editedAt = state.messages.row(message.id)?.body.swipes[firstMessage.swipe]?.at(-1) ?? 0;
  return editedAt > version ? [] : [editEvent(message, firstMessage.text)];
}

/** Completing again with the same answer is a safe retry. */
async function repeatedCompletion(state: ChatState, end: Ended, raw: Content): Promise<Ending> {
  if (end.type !== "generation.completed") throw alreadyEnded(end);
  const content = await storedContent(state, end);
  if (!isDeepStrictEqual(end.data.raw ?? content, raw)) throw alreadyEnded(end);
  return { events: [], repeated: true, completed: end.data, reply: await replyOf(state, end.data, content) };
}

/** Ending a generation that has failed or was cancelled changes nothing; one that completed keeps its reply. */
export async function abandonGeneration(
  state: ChatState,
  event: Extract<NewEvent, { type: "generation.failed" | "generation.cancelled" }>,
): Promise<Decision> {
  const end = await endOfGeneration(state, event.data.id);
  if (!end) return { events: [event] };
  if (end.type === "generation.completed") throw alreadyEnded(end);
  return { events: [], repeated: true };
}

function alreadyEnded(end: Ended): LorelogError {
  const how =
    end.type === "generation.failed" ? `failed (${end.data.reason})` : end.type.replace("generation.", "been ");
  return new LorelogError("generation_ended", `The generation ${end.data.id} has already ${how}. Begin another.`);
}
