import type OpenAI from "openai";
import type { FinishReason, ToolCall, Usage } from "../../domain/generation.js";
import type { Block } from "../../domain/message.js";
import { randomId } from "../../domain/random-id.js";
import { appendBlock } from "../../domain/reasoning.js";
import { brokenOff, ProviderFailure } from "../provider-failure.js";
import { type Body, done, type Emit, type Reader } from "./protocol.js";

/** An answer's message, put together from its pieces. */
export interface Turn {
  fields: Body;
  /** What came with each tool call besides its id and function, such as Gemini's signature. */
  callFields: Body[];
}

/** Mistral gives content as a list of parts, with reasoning as a list within a part. */
type Content = string | { type?: string; text?: string; thinking?: Content }[];
type Detail = { type?: string; index?: number; text?: string; summary?: string; signature?: string | null };
type Delta = Omit<OpenAI.ChatCompletionChunk.Choice.Delta, "content"> & {
  content?: Content | null;
  reasoning?: unknown;
  reasoning_content?: unknown;
  reasoning_details?: Detail[] | null;
};

const finishReasons = new Map<string, FinishReason>([
  ["length", "length"],
  ["model_length", "length"],
  ["content_filter", "content_filter"],
  ["sensitive", "content_filter"],
]);
/** The reasons with which servers end an answer that they could not finish. */
const interrupted = /error|abort|insufficient/;
/** The fields whose text comes in pieces. */
const streamed = /^(reasoning(_content|_text)?|thinking)$/;

export function readAnswer(emit: Emit): Reader {
  const turn: Turn = { fields: {}, callFields: [] };
  const calls = new Calls(turn.callFields);
  const said: Block[] = [];
  let inParts = false;
  let refusal = "";
  let finish: string | undefined;
  let named = false;
  const take = (event: OpenAI.ChatCompletionChunk | typeof done) => {
    if (event === done) {
      finish ??= "stop";
      return;
    }
    const { model, usage, choices } = event;
    if (usage) emit({ type: "receipt", model, usage: usageOf(usage), cost: costOf(usage) });
    else if (model && !named) emit({ type: "receipt", model });
    named ||= Boolean(model);
    const delta: Delta = choices?.[0]?.delta ?? {};
    const { content, tool_calls, refusal: refused } = delta;
    const thought = delta.reasoning_content || delta.reasoning;
    if (typeof thought === "string" && thought) emit({ type: "think", text: thought });
    inParts ||= Array.isArray(content);
    for (const block of blocksIn(content, "text")) {
      appendBlock(said, block);
      emit(block);
    }
    if (hasOtherFields(delta)) {
      const { role: _, content: _content, tool_calls: _calls, refusal: _refusal, ...others } = delta;
      addFields(turn.fields, others);
    }
    for (const piece of tool_calls ?? []) calls.add(piece);
    refusal += refused ?? "";
    finish = choices?.[0]?.finish_reason || finish;
  };
  const end = () => {
    if (refusal) throw new ProviderFailure("refused", "refused to answer", refusal);
    if (!finish || interrupted.test(finish)) throw brokenOff(finish);
    for (const call of calls.list) emit({ type: "tool-call", call });
    turn.fields.content = inParts ? said.map(partOf) : (said[0]?.text ?? null);
    emit({ type: "finish", reason: finishReasons.get(finish) ?? "stop", providerState: turn });
  };
  return { take, finished: () => Boolean(finish), end };
}

/** Nearly every delta holds text alone, and copying each would cost half as much as parsing it. */
function hasOtherFields(delta: Delta): boolean {
  for (const name in delta) if (name !== "content") return true;
  return false;
}

function blocksIn(content: Content | null | undefined, type: Block["type"]): Block[] {
  if (typeof content === "string") return content ? [{ type, text: content }] : [];
  if (!Array.isArray(content)) return [];
  return content.flatMap((part) => (part.thinking ? blocksIn(part.thinking, "think") : blocksIn(part.text, type)));
}

function partOf({ type, text }: Block): Body {
  return type === "text" ? { type, text } : { type: "thinking", thinking: [{ type: "text", text }] };
}

function addFields(whole: Body, { reasoning_details: details, ...others }: Delta): void {
  for (const [name, value] of Object.entries(others)) {
    if (value === null || name === "index") continue;
    whole[name] = streamed.test(name) && typeof value === "string" ? `${whole[name] ?? ""}${value}` : value;
  }
  // A signature is of a whole text, which comes in pieces.
  for (const detail of details ?? []) {
    whole.reasoning_details ??= [];
    const list = whole.reasoning_details as Detail[];
    const last = list.at(-1);
    if (detail.type === "reasoning.text" && last?.type === detail.type && last.index === detail.index) {
      last.text = (last.text ?? "") + (detail.text ?? "");
      last.signature ||= detail.signature;
    } else list.push(detail);
  }
}

/** An answer's tool calls, put together from their pieces. */
class Calls {
  readonly list: ToolCall[] = [];
  readonly #fields: Body[];
  readonly #at = new Map<number, { call: ToolCall; fields: Body }>();

  constructor(fields: Body[]) {
    this.#fields = fields;
  }

  add({ index, id, type: _, function: part, ...fields }: OpenAI.ChatCompletionChunk.Choice.Delta.ToolCall): void {
    let entry = this.#at.get(index);
    // Some servers give every call the same index, and some give no id.
    if (!entry || (id && id !== entry.call.id && part?.name)) {
      entry = { call: { id: id || `call_${randomId()}`, name: "", arguments: "" }, fields: {} };
      this.#at.set(index, entry);
      this.list.push(entry.call);
      this.#fields.push(entry.fields);
    }
    entry.call.name ||= part?.name ?? "";
    entry.call.arguments += part?.arguments ?? "";
    addFields(entry.fields, fields);
  }
}

/** Takes `prefix` off the start of an answer that repeats it. */
export function withoutEcho(emit: Emit, prefix: string): Emit {
  let held: string | undefined = "";
  return (chunk) => {
    if (held === undefined || (chunk.type !== "text" && chunk.type !== "finish")) return emit(chunk);
    const start: string = held + (chunk.type === "text" ? chunk.text : "");
    held = chunk.type === "text" && prefix.startsWith(start) ? start : undefined;
    if (held !== undefined) return;
    const text = start.startsWith(prefix) ? start.slice(prefix.length) : start;
    if (text) emit({ type: "text", text });
    if (chunk.type === "finish") emit(chunk);
  };
}

type Charged = { cost?: number; is_byok?: boolean; cost_details?: { upstream_inference_cost?: number | null } };

/** OpenRouter's. With a provider's key in its account, `cost` is only its own fee. */
function costOf({ cost, is_byok, cost_details }: OpenAI.CompletionUsage & Charged): number | undefined {
  if (typeof cost !== "number") return undefined;
  return cost + ((is_byok && cost_details?.upstream_inference_cost) || 0);
}

function usageOf(usage: OpenAI.CompletionUsage & { prompt_cache_hit_tokens?: number }): Usage {
  const { prompt_tokens: input, completion_tokens: output, total_tokens: total } = usage;
  return {
    input,
    // xAI counts reasoning in the total alone.
    output: Math.max(total - input || 0, output),
    cacheRead: usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens,
    cacheWrite: usage.prompt_tokens_details?.cache_write_tokens,
    reasoning: usage.completion_tokens_details?.reasoning_tokens,
  };
}
