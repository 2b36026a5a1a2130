import { isDeepStrictEqual } from "node:util";
import { hasCode, LorelogError } from "../../domain/errors.js";
import { decisionContext } from "../../engine/chat/command.js";
import type { DecisionContext } from "../../engine/chat/context.js";
import type { ChatState } from "../../engine/chat/state.js";
import { rebuild } from "../../engine/generation/rebuild.js";
import type { Started } from "../../engine/generation/state.js";
import type { Runtime } from "../../engine/runtime.js";
import { yieldToEventLoop } from "../../engine/time-slice.js";
import { builderVersion } from "../../prompt/index.js";
import { allGenerations } from "./generations.js";

export interface Mismatch {
  generationId: string;
  version: number;
  /**
   * `scripts`: a macro, template or regex behaved otherwise today, and the record still gives the exact prompt.
   * `builder`: another version of lorelog built it. `unknown`: neither, which is a fault of lorelog or of the data.
   */
  cause: "scripts" | "builder" | "unknown";
  message: string;
}

export interface Verification {
  generations: number;
  /** Empty when every prompt came out the same. */
  mismatches: Mismatch[];
}

export async function verify(runtime: Runtime, state: ChatState, signal?: AbortSignal): Promise<Verification> {
  const result: Verification = { generations: 0, mismatches: [] };
  for await (const started of allGenerations(runtime, state)) {
    await yieldToEventLoop(runtime, signal);
    result.generations++;
    const fault = await check(state, decisionContext(runtime, state.stream.owner), started);
    if (fault) result.mismatches.push({ generationId: started.data.id, version: started.version, ...fault });
  }
  return result;
}

async function check(
  state: ChatState,
  context: DecisionContext,
  started: Started,
): Promise<Pick<Mismatch, "cause" | "message"> | undefined> {
  const rerun = await rebuild(state, context, started, { scripts: "live" }).catch(authorFault);
  if (!(rerun instanceof Error) && rerun.exact) return undefined;
  const recorded = await rebuild(state, context, started, { scripts: "recorded" }).catch(authorFault);
  const { builder, build } = started.data;
  if (!(recorded instanceof Error) && recorded.exact) {
    if (rerun instanceof Error) return { cause: "scripts", message: rerun.message };
    const today = rerun.built.record.macros ?? [];
    const changed = (build.macros ?? []).filter(({ pieces }, n) => !isDeepStrictEqual(pieces, today[n]?.pieces));
    const other = build.runaways || rerun.built.record.runaways ? "A template" : "A regex";
    const who = changed.length > 0 ? `The macros of ${changed.map(({ item }) => item).join(", ")}` : other;
    return { cause: "scripts", message: `${who} gave another result today, as when a time limit is hit only once.` };
  }
  if (builder !== builderVersion) {
    return { cause: "builder", message: `Builder ${builder} made the prompt, and this is builder ${builderVersion}.` };
  }
  const fault = recorded instanceof Error ? recorded.message : "The same inputs gave another prompt.";
  return { cause: "unknown", message: `${fault} Please report it, with a bundle of the chat.` };
}

/** A build that now fails is a finding; a full disk or a closed engine is not. */
export function authorFault(error: unknown): LorelogError {
  const codes = ["macro_failed", "prompt_too_large", "limit_exceeded"] as const;
  if (error instanceof LorelogError && codes.some((code) => hasCode(error, code))) return error;
  throw error;
}
