import OpenAI from "openai";
import type { Stream } from "openai/streaming";
import type { FinishReason, ToolCall, Usage } from "../domain/generation.js";
import type { Samplers } from "../domain/preset.js";
import { randomId } from "../domain/random-id.js";
import type { Connection } from "./connection.js";
import type { ModelChunk, ModelMessage } from "./model.js";
import { type Body, clientOptions, namedByField, type Protocol, untilBreak } from "./protocol.js";
import { brokenOff, ProviderFailure } from "./provider-failure.js";

/** What compatible servers add to an answer, and want back beside its tool calls. */
interface Reasoning {
  reasoning_content?: string | null;
  reasoning_details?: { type?: string; index?: number; text?: string; signature?: string | null }[] | null;
}
type Delta = OpenAI.ChatCompletionChunk.Choice.Delta & Reasoning & { reasoning?: string | null };

const mostStopStrings = 4;

export function openAiProtocol({ provider, model, baseUrl }: Connection): Protocol {
  return {
    optional: {
      ...namedByField("top_a", "min_p", "top_k", "repeat_penalty", "repetition_penalty", "frequency_penalty"),
      ...namedByField("presence_penalty", "seed", "top_p", "temperature", "stop", "stream_options"),
      // Ollama calls it thinking.
      reasoning_effort: /\b(reasoning_effort|think(ing)?)\b/,
      max_tokens: /\bmax_completion_tokens\b/,
      prefill: /\bprefill/i,
    },
    prepare:
      ({ messages, maxResponse, samplers, tools, toolChoice }) =>
      (without) => {
        const { prefill } = samplers;
        const settings = { ...samplerFields(provider, samplers), stream_options: { include_usage: true } };
        const limit = provider === "openai" || without.has("max_tokens") ? "max_completion_tokens" : "max_tokens";
        const start = prefill && !without.has("prefill") ? [{ role: "assistant", content: prefill }] : [];
        const choice = typeof toolChoice === "object" ? { type: "function", function: toolChoice } : toolChoice;
        return {
          model,
          messages: [...messages.map(wireMessage), ...start],
          stream: true,
          [limit]: maxResponse > 0 ? maxResponse : undefined,
          ...Object.fromEntries(Object.entries(settings).filter(([field]) => !without.has(field))),
          ...(tools?.length && { tools, tool_choice: choice }),
        };
      },
    async *send(body, wire) {
      const client = new OpenAI(clientOptions(baseUrl, wire));
      const options = { body, stream: true, signal: wire.signal };
      yield* readAnswer(await client.post<Stream<OpenAI.ChatCompletionChunk>>("/chat/completions", options));
    },
  };
}

function samplerFields(provider: Connection["provider"], samplers: Samplers): Body {
  const stop = samplers.stop?.filter((text) => text !== "").slice(0, mostStopStrings);
  const effort = samplers.reasoningEffort;
  const standard = {
    temperature: samplers.temperature,
    top_p: samplers.topP,
    frequency_penalty: samplers.frequencyPenalty,
    presence_penalty: samplers.presencePenalty,
    seed: samplers.seed,
    stop: stop?.length ? stop : undefined,
    // A preset's two extremes become the nearest levels that every reasoning model knows.
    reasoning_effort: effort === "min" ? "low" : effort === "max" ? "high" : effort || undefined,
  };
  if (provider === "openai" || provider === "ollama") return standard;
  const extended = {
    ...standard,
    top_k: samplers.topK,
    top_a: samplers.topA,
    min_p: samplers.minP,
    repetition_penalty: samplers.repetitionPenalty,
  };
  // llama.cpp has its own name for the penalty, and OpenRouter its own place for the effort.
  if (provider !== "openrouter") return { ...extended, repeat_penalty: samplers.repetitionPenalty };
  const { reasoning_effort: level, ...rest } = extended;
  return { ...rest, reasoning: level && { effort: level } };
}

function wireMessage(message: ModelMessage): object {
  if (message.role === "tool") return { role: "tool", tool_call_id: message.toolCallId, content: message.content };
  if (!("toolCalls" in message)) return message;
  return {
    role: "assistant",
    content: message.content || null,
    tool_calls: message.toolCalls.map(({ id, ...call }) => ({ id, type: "function", function: call })),
    ...(message.providerState as object | undefined),
  };
}

async function* readAnswer(events: AsyncIterable<OpenAI.ChatCompletionChunk>): AsyncGenerator<ModelChunk> {
  const calls: ToolCall[] = [];
  const callAt = new Map<number, ToolCall>();
  const reasoning: Reasoning = {};
  let refusal = "";
  let finish: string | undefined;
  let named = false;
  for await (const { model, usage, choices } of untilBreak(events, () => finish)) {
    if (usage || (model && !named)) yield { type: "receipt", model, usage: usage ? usageOf(usage) : undefined };
    named ||= Boolean(model);
    const delta: Delta = choices?.[0]?.delta ?? {};
    const thought = delta.reasoning_content || delta.reasoning;
    if (typeof thought === "string" && thought) yield { type: "think", text: thought };
    if (typeof delta.content === "string" && delta.content) yield { type: "text", text: delta.content };
    addReasoning(reasoning, delta);
    for (const { index, id, function: part } of delta.tool_calls ?? []) {
      let call = callAt.get(index);
      // Some servers give every call the same index, and some give no id.
      if (!call || (id && id !== call.id && part?.name)) {
        call = { id: id || `call_${randomId()}`, name: "", arguments: "" };
        callAt.set(index, call);
        calls.push(call);
      }
      call.name ||= part?.name ?? "";
      call.arguments += part?.arguments ?? "";
    }
    refusal += delta.refusal ?? "";
    finish = choices?.[0]?.finish_reason || finish;
  }
  if (refusal) throw new ProviderFailure("refused", "refused to answer", refusal);
  if (!finish || finish === "error") throw brokenOff();
  for (const call of calls) yield { type: "tool-call", call };
  const reason: FinishReason = finish === "length" || finish === "content_filter" ? finish : "stop";
  yield { type: "finish", reason, providerState: reasoning };
}

/** A signature is of a whole text, which comes in pieces. */
function addReasoning(whole: Reasoning, { reasoning_content: content, reasoning_details: details }: Delta): void {
  if (content) whole.reasoning_content = (whole.reasoning_content ?? "") + content;
  for (const detail of details ?? []) {
    whole.reasoning_details ??= [];
    const last = whole.reasoning_details.at(-1);
    if (detail.type === "reasoning.text" && last?.type === detail.type && last.index === detail.index) {
      last.text = (last.text ?? "") + (detail.text ?? "");
      last.signature ||= detail.signature;
    } else whole.reasoning_details.push(detail);
  }
}

function usageOf(usage: OpenAI.CompletionUsage): Usage {
  return {
    input: usage.prompt_tokens,
    output: usage.completion_tokens,
    cacheRead: usage.prompt_tokens_details?.cached_tokens,
    cacheWrite: usage.prompt_tokens_details?.cache_write_tokens,
    reasoning: usage.completion_tokens_details?.reasoning_tokens,
  };
}
