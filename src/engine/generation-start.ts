import { createHash } from "node:crypto";
import { z } from "zod";
import { LorelogError } from "../domain/errors.js";
import type { PromptMessage } from "../domain/generation.js";
import { randomId } from "../domain/random-id.js";
import type { EventData, NewEvent } from "../events/catalogue.js";
import { builderVersion } from "../prompt/index.js";
import type { Decision } from "./chat-command.js";
import type { ChatState } from "./chat-state.js";
import { authorWrites, unlessEmpty } from "./store-commands.js";
import { buildTurn, type Prompt, promptOf, promptOptionsSchema } from "./turn.js";

export const beginOptionsSchema = promptOptionsSchema.extend({
  /** How long the chat stays locked if the generation is never ended, as after a crash. */
  timeoutMs: z.int().positive().max(86_400_000).default(300_000),
  expectedVersion: z.int().min(0).optional(),
});
export type BeginOptions = z.input<typeof beginOptionsSchema>;

export interface Start extends Decision {
  started: EventData<"generation.started">;
  prompt: Prompt;
}

export async function startGeneration(state: ChatState, options: z.output<typeof beginOptionsSchema>): Promise<Start> {
  const { runtime } = state;
  const expired = releaseExpiredLock(state);
  const turn = await buildTurn(state.with(expired), options);
  const { before, seen, cast, speaker, target, scene, built } = turn;
  const { diagnostics, effects, firstMessageText, timers } = built;
  const { first } = scene.history;
  const writes = authorWrites(runtime, await seen.store(), effects.variables, diagnostics);
  const globalWrites = authorWrites(runtime, await cast.shelf.globalVariables(), effects.globalVariables, diagnostics);
  const started: Start["started"] = {
    id: randomId(),
    type: options.type,
    expiresAt: runtime.clock() + options.timeoutMs,
    speaker: speaker?.binding.card.id,
    target: target && { messageId: target.id, swipe: target.swipeIndex },
    quietPrompt: options.quietPrompt,
    seed: scene.seed,
    now: scene.now,
    reads: cast.shelf.versions,
    seenGlobalWrites: unlessEmpty(before.globalWrites ?? []),
    builder: builderVersion,
    promptHash: hashPrompt(built.messages),
    build: { ...built.record, diagnostics: unlessEmpty(diagnostics) },
    firstMessage:
      first && firstMessageText !== undefined
        ? { messageId: first.id, swipe: first.swipeIndex, text: firstMessageText }
        : undefined,
    writes,
    globalWrites,
    timers: JSON.stringify(timers) === JSON.stringify(scene.timers) ? undefined : timers,
  };
  const events: NewEvent[] = [...expired, ...before.events, { type: "generation.started", data: started }];
  return { events, globalWrites: before.globalWrites, started, prompt: promptOf(turn) };
}

function releaseExpiredLock({ openGeneration: open, runtime, stream }: ChatState): NewEvent[] {
  if (!open) return [];
  if (open.expiresAt <= runtime.clock())
    return [{ type: "generation.failed", data: { id: open.id, reason: "It expired." } }];
  throw new LorelogError(
    "generation_in_progress",
    `The chat "${stream.alias}" is busy with the generation ${open.id}. Complete or cancel it, or wait until ${new Date(open.expiresAt).toISOString()}.`,
  );
}

export function hashPrompt(messages: readonly PromptMessage[]): string {
  const framed = messages.map(
    ({ role, name = "", content }) => `${role} ${name.length} ${content.length} ${name}${content}`,
  );
  return createHash("sha256").update(framed.join("")).digest("base64url").slice(0, 22);
}
