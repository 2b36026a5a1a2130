// A chat is restricted once it has used an asset that its owner may not read. The asset's text may then be anywhere in
// the chat's prompts, variables, diagnostics and events. Only messages come out: see features/catalogue/chat-gate.ts.

import { type ErrorCode, LorelogError } from "../../domain/errors.js";
import type { NewEvent } from "../../events/catalogue.js";
import type { Stream } from "../../events/stream.js";
import type { ChatDecision } from "../decision.js";
import type { ChatState } from "./state.js";

export const withheld = "The details are withheld, as the chat uses files that cannot be read.";

export function restrictedChat({ alias }: Stream, cure = "Only its messages can be read."): LorelogError {
  return new LorelogError("forbidden", `The chat "${alias}" uses files that can be played, but not read. ${cure}`);
}

type Wording = Partial<Record<ErrorCode, string>>;

/** The failures whose messages may quote a file, and what is said instead. */
const ofFiles: Wording = {
  macro_failed: "A script of the chat's files failed.",
  limit_exceeded: "The text passed a limit.",
  prompt_too_large: "The prompt does not fit the context.",
};

/** The same for a provider, which may quote the prompt. */
const ofProviders: Wording = {
  context_overflow: "The prompt does not fit the model's context.",
  generation_ended: "The generation has already ended.",
  model_empty: "The model gave no answer.",
  model_failed: "The model failed.",
  model_rate_limited: "The model's provider is busy.",
  model_refused: "The model's provider refused the request.",
  model_timeout: "The model took too long.",
  model_unauthorized: "The model's provider refused the key.",
};

export const withoutProviderQuotes = (error: unknown) => reworded(error, ofProviders);

function reworded(error: unknown, wording: Wording): unknown {
  const said = error instanceof LorelogError && wording[error.code];
  if (!said) return error;
  const { code, retryAfterMs, lasting } = error;
  return new LorelogError(code, `${said} ${withheld}`, { retryAfterMs, lasting });
}

/** A restricted chat says so in the same commit as what it has read. It leaves nothing in the owner's global variables. */
export async function restricting<D extends ChatDecision>(state: ChatState, decide: () => D | Promise<D>): Promise<D> {
  let decision: D;
  try {
    decision = await decide();
  } catch (error) {
    throw state.restricted ? reworded(error, ofFiles) : error;
  }
  if (!state.restricted) return decision;
  const keepers = state.newKeepers;
  const noted: NewEvent[] = keepers.length > 0 ? [{ type: "chat.restricted", data: { keepers } }] : [];
  return { ...decision, events: [...decision.events, ...noted], globalWrites: [], restricted: true };
}
