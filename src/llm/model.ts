import type { FinishReason, PromptMessage } from "../domain/generation.js";
import type { Block } from "../domain/message.js";
import type { Samplers } from "../domain/preset.js";

export interface ModelRequest {
  messages: readonly PromptMessage[];
  maxResponse: number;
  samplers: Samplers;
  signal?: AbortSignal;
}

/** A piece of the reply, or why it ended. */
export type ModelChunk = Block | { type: "finish"; reason: FinishReason };

/** What `chat.generate()` calls. */
export interface Model {
  stream(request: ModelRequest): AsyncIterable<ModelChunk>;
}
