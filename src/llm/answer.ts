import { untilAborted } from "../domain/abort.js";
import { LorelogError } from "../domain/errors.js";
import { type FinishReason, soundUsage, type ToolCall } from "../domain/generation.js";
import type { Block } from "../domain/message.js";
import { MarkerScanner } from "./marker-scanner.js";
import type { Model, ModelChunk, ModelReceipt, ModelRequest } from "./model.js";

/** One whole response of a model. */
export interface Answer {
  blocks: Block[];
  toolCalls: ToolCall[];
  finishReason: FinishReason;
  providerState?: unknown;
}

export interface AnswerListeners {
  onChunk?: (chunk: Block) => void;
  /** Called once at the end, also of a request that fails, since that may cost tokens too. */
  onReceipt?: (receipt: Omit<ModelReceipt, "type">) => void;
}

const longestAnswer = 1_000_000;

/** One request, read to its end. A `<think>` span in the text comes out as reasoning. */
export async function askModel(model: Model, request: ModelRequest, listeners: AnswerListeners = {}): Promise<Answer> {
  const answer: Answer = { blocks: [], toolCalls: [], finishReason: "stop" };
  const receipt: Omit<ModelReceipt, "type"> = {};
  const tags = new MarkerScanner(["<think>", "</think>"]);
  let inside: Block["type"] = "text";
  let length = 0;
  const emit = (block: Block) => {
    if (block.text === "") return;
    length += block.text.length;
    if (length > longestAnswer) {
      const message = `The model's answer passed ${longestAnswer} characters. Lower the preset's reply length.`;
      throw new LorelogError("model_failed", message);
    }
    appendBlock(answer.blocks, block);
    listeners.onChunk?.(block);
  };
  const take = (chunk: ModelChunk) => {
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
    else {
      for (const { text, marker } of tags.push(chunk.text)) {
        if (marker && text === (inside === "text" ? "<think>" : "</think>"))
          inside = inside === "text" ? "think" : "text";
        else emit({ type: inside, text });
      }
    }
  };
  const { signal } = request;
  signal?.throwIfAborted();
  try {
    await untilAborted(signal, async () => {
      for await (const chunk of model.stream(request)) {
        signal?.throwIfAborted();
        take(chunk);
      }
    });
    emit({ type: inside, text: tags.flush() });
    return answer;
  } finally {
    listeners.onReceipt?.(receipt);
  }
}

export function appendBlock(blocks: Block[], { type, text }: Block): void {
  const last = blocks.at(-1);
  if (last?.type === type) last.text += text;
  else blocks.push({ type, text });
}
