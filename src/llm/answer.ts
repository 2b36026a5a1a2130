import { untilAborted } from "../domain/abort.js";
import { LorelogError } from "../domain/errors.js";
import { type FinishReason, soundUsage, type ToolCall } from "../domain/generation.js";
import type { Block } from "../domain/message.js";
import { appendBlock, defaultReasoningMarks, type ReasoningMark, ReasoningScanner } from "../domain/reasoning.js";
import type { Model, ModelChunk, ModelReceipt, ModelRequest } from "./model.js";
import { readModel } from "./reading.js";

/** One whole response of a model. */
export interface Answer {
  blocks: Block[];
  toolCalls: ToolCall[];
  finishReason: FinishReason;
  providerState?: unknown;
}

export interface AnswerOptions {
  reasoningMarks?: readonly ReasoningMark[];
  onChunk?: (chunk: Block) => void;
  /** Called once at the end, also of a request that fails, since that may cost tokens too. */
  onReceipt?: (receipt: Omit<ModelReceipt, "type">) => void;
}

const longestAnswer = 1_000_000;

/** One request, read to its end. Reasoning that is marked in the text comes out apart. */
export async function askModel(model: Model, request: ModelRequest, options: AnswerOptions = {}): Promise<Answer> {
  const answer: Answer = { blocks: [], toolCalls: [], finishReason: "stop" };
  const receipt: Omit<ModelReceipt, "type"> = {};
  const tags = new ReasoningScanner(options.reasoningMarks ?? defaultReasoningMarks);
  let length = 0;
  const emit = (block: Block) => {
    if (block.text === "") return;
    appendBlock(answer.blocks, block);
    options.onChunk?.(block);
  };
  const take = (chunk: ModelChunk) => {
    if ("text" in chunk) length += chunk.text.length;
    if (length > longestAnswer) {
      const message = `The model's answer passed ${longestAnswer} characters. Lower the preset's reply length.`;
      throw new LorelogError("model_failed", message);
    }
    if (chunk.type === "tool-call") answer.toolCalls.push(chunk.call);
    else if (chunk.type === "finish") {
      answer.finishReason = chunk.reason;
      answer.providerState = chunk.providerState;
    } else if (chunk.type === "receipt") {
      receipt.model = chunk.model ?? receipt.model;
      receipt.usage = chunk.usage ? soundUsage(chunk.usage) : receipt.usage;
      receipt.dropped = chunk.dropped ?? receipt.dropped;
      receipt.retries = chunk.retries ?? receipt.retries;
    } else if (chunk.type === "think") emit(chunk);
    else for (const block of tags.push(chunk.text)) emit(block);
  };
  const { signal } = request;
  signal?.throwIfAborted();
  try {
    await untilAborted(signal, () => readModel(model, request, take));
    return answer;
  } finally {
    options.onReceipt?.(receipt);
    // Also after a failure, since the text so far may be kept.
    if (length <= longestAnswer) for (const block of tags.flush()) emit(block);
  }
}
