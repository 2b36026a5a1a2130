import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { LorelogError } from "../../domain/errors.js";
import { finishReasonSchema, type ModelRun, usageSchema } from "../../domain/generation.js";
import { blockSchema, type Content, contentOf } from "../../domain/message.js";
import { mapInSlices } from "../../domain/sliced-lists.js";
import type { EventData, NewEvent } from "../../events/catalogue.js";
import { runDiagnostics } from "../../llm/run-diagnostics.js";
import type { OpenGeneration } from "../../projections/chat-setup.js";
import { finishReply, splitReasoning } from "../../prompt/index.js";
import { idSchema, textSchema } from "../arguments.js";
import type { DecisionContext } from "../chat/context.js";
import { loadBoundAssets, loadPromptInput, settingsOf } from "../chat/prompt-input.js";
import type { ChatState } from "../chat/state.js";
import { reviseReply, textSteps } from "../chat/steps.js";
import { unlessEmpty } from "../chat/store-writes.js";
import type { ChatDecision } from "../decision.js";
import { digestOf } from "../digest.js";
import { withoutReplaced } from "./build.js";
import { placeReply, rewriteFirstMessage } from "./reply-placement.js";
import { type Ended, endOfGeneration, type Reply, replyOf, startOfGeneration, storedContent } from "./state.js";

export const completionSchema = z
  .strictObject({
    /** The model's answer. Marked reasoning in it becomes a think block. */
    text: textSchema.optional(),
    /** In place of `text`, when the provider gives reasoning apart. */
    blocks: z.array(blockSchema.extend({ text: textSchema })).optional(),
    finishReason: finishReasonSchema.default("stop"),
    /** The host's id for the new message of a `normal` or `regenerate` generation. */
    messageId: idSchema.optional(),
    /** What the host's own call used, for the record and the owner's sum. */
    model: idSchema.optional(),
    usage: usageSchema.optional(),
    /** Adds `displayText` to the reply. */
    displayText: z.boolean().optional(),
  })
  .refine(({ text, blocks }) => (text === undefined) !== (blocks === undefined), 'expected either "text" or "blocks"');
export type Completion = z.input<typeof completionSchema>;

type Completed = EventData<"generation.completed">;

export interface Ending extends ChatDecision {
  completed: Completed;
  reply: Reply;
}

export async function completeGeneration(
  state: ChatState,
  context: DecisionContext,
  id: string,
  completion: z.output<typeof completionSchema>,
  ownRun: ModelRun | undefined,
  /** What the model said, of which `completion` may be the host's rewrite. */
  said: z.output<typeof completionSchema>,
): Promise<Ending> {
  const { scripts, limit } = context;
  const { finishReason, model, usage } = completion;
  const run = ownRun ?? (model || usage ? { model, usage } : undefined);
  const answer = completion.blocks ?? [{ type: "text", text: completion.text ?? "" }];
  // The recorded form does not depend on the chat's marks, so that a retry is known whatever has changed since.
  const raw = (
    await mapInSlices(answer, (block) => (block.type === "text" ? splitReasoning(block.text) : block))
  ).flat();
  const end = await endOfGeneration(state, id);
  const digest = () => digestOf(JSON.stringify(said.blocks ?? said.text));
  if (end) return repeatedCompletion(state, end, contentOf(raw), digest());

  const { setup } = state.openGeneration as OpenGeneration;
  const started = await startOfGeneration(state, id);
  const { type, target, seed, now, build: record } = started.data;

  const bound = await loadBoundAssets(await state.library(started.data.reads), setup);
  const speaker = bound.members.find(({ binding }) => binding.card.id === started.data.speaker);
  const pendingApplied: NewEvent = { type: "generation.completed", data: { id, finishReason, writesBelongTo: "chat" } };
  const seen = withoutReplaced(state, type, target?.messageId).with([pendingApplied]);
  const input = await loadPromptInput(seen, bound, { speaker, seed, now });
  const { blocks, effects, diagnostics, macros } = await finishReply(
    input,
    { type, blocks: answer, finishReason, record },
    { scripts },
  );

  const step = { ...context, state: seen, bound, speaker };
  const continued = type === "continue" ? await state.messages.get(target?.messageId) : undefined;
  const revised = type === "quiet" || type === "impersonate" ? blocks : await reviseReply(step, blocks, continued);
  const placed = await placeReply(state, bound, started, revised, completion.messageId);
  const writesBelongTo = settingsOf(setup).storeMode === "flat" ? "chat" : placed ? "reply" : "nothing";
  const kept = writesBelongTo !== "nothing";
  const writes = kept ? limit.encode(await seen.store(), effects.variables, diagnostics) : undefined;
  const globals = new Map(
    [...(started.data.globalWrites ?? []), ...effects.globalVariables].map((write) => [write.key, write]),
  );
  const globalWrites = kept ? await limit.admitGlobals(state, [...globals.values()], diagnostics) : [];
  const stored = placed?.content ?? contentOf(blocks);
  const completed: Completed = {
    id,
    finishReason,
    reply: placed?.reply,
    content: placed ? undefined : stored,
    raw: isDeepStrictEqual(contentOf(raw), stored) ? undefined : contentOf(raw),
    replaced: said === completion ? undefined : digest(),
    writesBelongTo,
    writes,
    macros: unlessEmpty(macros),
    diagnostics: unlessEmpty([...diagnostics, ...runDiagnostics(run ?? {}, record.tokens)]),
    run,
    metered: run && true,
  };
  const events = [...(kept ? await rewriteFirstMessage(state, started) : []), ...(placed?.events ?? [])];
  const ended = (data: Completed): NewEvent[] => [...events, { type: "generation.completed", data }];
  const cause = continued ? "continued" : "reply";
  const after =
    placed &&
    (await textSteps({ ...step, state: state.with(ended(completed)) }, { ...placed.reply, cause, added: revised }));
  const final = {
    ...completed,
    diagnostics: unlessEmpty([...(completed.diagnostics ?? []), ...(after?.diagnostics ?? [])]),
  };
  return {
    events: [...ended(final), ...(after?.events ?? [])],
    globalWrites,
    completed: final,
    reply: await replyOf(state.with(ended(final)), final, stored),
  };
}

/** Completing again with the same answer is a safe retry. */
async function repeatedCompletion(state: ChatState, end: Ended, raw: Content, digest: string): Promise<Ending> {
  if (end.type !== "generation.completed") throw alreadyEnded(end);
  const content = await storedContent(state, end);
  if (end.data.replaced !== digest && !isDeepStrictEqual(end.data.raw ?? content, raw)) throw alreadyEnded(end);
  return { events: [], repeated: true, completed: end.data, reply: await replyOf(state, end.data, content) };
}

export type Abandonment = Extract<NewEvent, { type: "generation.failed" | "generation.cancelled" }>;

/** Ending a generation that has failed or was cancelled changes nothing; one that completed keeps its reply. */
export async function abandonGeneration(state: ChatState, event: Abandonment): Promise<ChatDecision> {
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
