import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import type { Diagnostic } from "../domain/diagnostic.js";
import { LorelogError } from "../domain/errors.js";
import { type FinishReason, finishReasonSchema } from "../domain/generation.js";
import { type Block, blockSchema, blocksOf, type Content, contentOf, type Message, textOf } from "../domain/message.js";
import { randomId } from "../domain/random-id.js";
import type { EventData, NewEvent } from "../events/catalogue.js";
import type { RecordedEvent } from "../events/log.js";
import type { GenerationRow } from "../projections/chat-setup.js";
import { finishReply, splitReasoning } from "../prompt/index.js";
import { idSchema, textSchema } from "./arguments.js";
import type { Decision } from "./chat-command.js";
import type { ChatState } from "./chat-state.js";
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
  })
  .refine(({ text, blocks }) => (text === undefined) !== (blocks === undefined), 'expected either "text" or "blocks"');
export type Completion = z.input<typeof completionSchema>;

export interface Reply {
  /** What this generation wrote, after regexes and post-gen macros. */
  text: string;
  blocks: Block[];
  finishReason: FinishReason;
  /** The message that holds it. `quiet` and `impersonate` store none. */
  message?: Message;
  diagnostics: Diagnostic[];
}

type Started = RecordedEvent<"generation.started">;
type Completed = EventData<"generation.completed">;

export interface Ending extends Decision {
  completed: Completed;
  reply: Reply;
}

export function generationRow(state: ChatState, id: string): GenerationRow {
  const row = state.generation(id);
  if (row) return row;
  throw new LorelogError(
    "generation_not_found",
    `The chat "${state.stream.alias}" has no generation "${id}". Begin one.`,
  );
}

export async function completeGeneration(
  state: ChatState,
  id: string,
  completion: z.output<typeof completionSchema>,
): Promise<Ending> {
  const { runtime } = state;
  const { finishReason } = completion;
  const raw = (completion.blocks ?? [{ type: "text", text: completion.text ?? "" }]).flatMap((block) =>
    block.type === "text" ? splitReasoning(block.text) : block,
  );
  const row = generationRow(state, id);
  const setup = state.openGeneration?.setup;
  if (row.ended !== undefined || !setup) return repeatedCompletion(state, id, row, contentOf(raw));
  const started = await state.events.get(row.started, "generation.started");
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
    diagnostics: unlessEmpty(diagnostics),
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

async function replyOf(state: ChatState, completed: Completed, content: Content): Promise<Reply> {
  const blocks = structuredClone(blocksOf(content));
  const message = await state.messages.get(completed.reply?.messageId);
  return {
    text: textOf(blocks),
    blocks,
    finishReason: completed.finishReason,
    message,
    diagnostics: completed.diagnostics ?? [],
  };
}

/** Completing again with the same answer is a safe retry. */
async function repeatedCompletion(
  state: ChatState,
  id: string,
  { ended = 0 }: GenerationRow,
  raw: Content,
): Promise<Ending> {
  const end = await endOf(state, ended);
  if (end.type !== "generation.completed") throw alreadyEnded(id, end);
  const content = end.data.content ?? (await storedContent(state, end));
  if (!isDeepStrictEqual(end.data.raw ?? content, raw)) throw alreadyEnded(id, end);
  return { events: [], repeated: true, completed: end.data, reply: await replyOf(state, end.data, content) };
}

/** The reply is in one of the two events before the completion. */
async function storedContent(state: ChatState, { version }: RecordedEvent): Promise<Content> {
  const events = await state.events.pick([version - 1, version - 2]);
  for (const { type, data } of events.values()) {
    if (type === "message.added") return data.message.swipes[0] ?? "";
    if (type === "swipe.added" || type === "message.continued") return data.content;
  }
  return "";
}

/** Ending a generation that has failed or was cancelled changes nothing; one that completed keeps its reply. */
export async function abandonGeneration(
  state: ChatState,
  event: Extract<NewEvent, { type: "generation.failed" | "generation.cancelled" }>,
): Promise<Decision> {
  const { ended } = generationRow(state, event.data.id);
  if (ended === undefined) return { events: [event] };
  const end = await endOf(state, ended);
  if (end.type === "generation.completed") throw alreadyEnded(event.data.id, end);
  return { events: [], repeated: true };
}

function endOf(state: ChatState, version: number) {
  return state.events.get(version, "generation.completed", "generation.failed", "generation.cancelled");
}

function alreadyEnded(id: string, end: Awaited<ReturnType<typeof endOf>>): LorelogError {
  const how =
    end.type === "generation.failed" ? `failed (${end.data.reason})` : end.type.replace("generation.", "been ");
  return new LorelogError("generation_ended", `The generation ${id} has already ${how}. Begin another.`);
}
