import Anthropic from "@anthropic-ai/sdk";
import type { Stream } from "@anthropic-ai/sdk/core/streaming";
import type { FinishReason, ToolCall, Usage } from "../domain/generation.js";
import type { Samplers } from "../domain/preset.js";
import { type Part, partsOf, promptFields, textPart, withClosedEnd, withOpenEnd } from "./anthropic-prompt.js";
import { CacheMarks } from "./cache-marks.js";
import type { Connection } from "./connection.js";
import type { ModelChunk, ModelRequest } from "./model.js";
import { type Body, clientOptions, namedByField, type Protocol, untilBreak } from "./protocol.js";

/** The API wants a limit, also from a preset that sets none. */
const defaultMaxTokens = 4096;

const finishReasons: Partial<Record<Anthropic.StopReason, FinishReason>> = {
  max_tokens: "length",
  model_context_window_exceeded: "length",
  refusal: "content_filter",
};

export function anthropicProtocol({ model, baseUrl, cache }: Connection): Protocol {
  const marks = new CacheMarks();
  const mark = { type: "ephemeral", ttl: cache === "1h" ? cache : undefined } as const;
  const marked = (parts: Part[]): Part[] => {
    const system = parts.filter(({ role }) => role === "system").length;
    const texts = parts.map((part) => JSON.stringify(part));
    const places = marks.place(texts, system);
    return parts.map(({ role, block }, index) => ({
      role,
      block: places.has(index) && !block.type.endsWith("thinking") ? { ...block, cache_control: mark } : block,
    }));
  };
  return {
    optional: {
      ...namedByField("top_k", "top_p", "temperature", "stop_sequences"),
      prefill: /\bprefill/i,
      output_config: /\b(effort|output_config)\b/,
      thinking: /\bthinking\b/i,
    },
    prepare(request) {
      const { messages, maxResponse, samplers } = request;
      const parts = cache === "off" ? partsOf(messages) : marked(partsOf(messages));
      const prefill = samplers.prefill?.trim() ? [textPart("assistant", samplers.prefill)] : [];
      return (without) => {
        const whole = without.has("prefill") ? withClosedEnd(parts) : withOpenEnd([...parts, ...prefill]);
        const settings = Object.entries(samplerFields(samplers, whole.at(-1)?.role === "assistant"));
        return {
          model,
          max_tokens: maxResponse > 0 ? maxResponse : defaultMaxTokens,
          stream: true,
          ...promptFields(whole),
          ...Object.fromEntries(settings.filter(([field]) => !without.has(field))),
          ...toolFields(request),
        };
      };
    },
    async *send(body, wire) {
      const client = new Anthropic(clientOptions(baseUrl, wire));
      const options = { body, stream: true, signal: wire.signal };
      yield* readAnswer(await client.post<Stream<Anthropic.RawMessageStreamEvent>>("/v1/messages", options));
    },
  };
}

/** Values that change nothing are left out, as newer models refuse the fields themselves. */
function samplerFields({ temperature = 1, topP = 1, topK = 0, stop, reasoningEffort }: Samplers, prefilled: boolean) {
  const stops = stop?.filter((text) => text.trim() !== "");
  return {
    // Anthropic's scale ends at 1, and it takes either a temperature or a top_p.
    temperature: temperature < 1 ? temperature : undefined,
    top_p: temperature >= 1 && topP < 1 ? topP : undefined,
    top_k: topK > 0 ? topK : undefined,
    stop_sequences: stops?.length ? stops : undefined,
    output_config: reasoningEffort ? { effort: reasoningEffort === "min" ? "low" : reasoningEffort } : undefined,
    thinking: reasoningEffort && !prefilled ? { type: "adaptive", display: "summarized" } : undefined,
  };
}

function toolFields({ tools, toolChoice = "auto" }: ModelRequest): Body {
  if (!tools?.length) return {};
  return {
    tools: tools.map(({ function: { parameters, ...named } }) => ({ ...named, input_schema: parameters })),
    tool_choice:
      typeof toolChoice === "object"
        ? { type: "tool", name: toolChoice.name }
        : { type: toolChoice === "required" ? "any" : toolChoice },
  };
}

async function* readAnswer(events: AsyncIterable<Anthropic.RawMessageStreamEvent>): AsyncGenerator<ModelChunk> {
  const calls = new Map<number, ToolCall>();
  const thoughts = new Map<number, Anthropic.ThinkingBlock | Anthropic.RedactedThinkingBlock>();
  let usage: Partial<Anthropic.MessageDeltaUsage> = {};
  let stopReason: Anthropic.StopReason | undefined;
  for await (const event of untilBreak(events, () => stopReason)) {
    if (event.type === "message_start") {
      usage = event.message.usage ?? {};
      yield { type: "receipt", model: event.message.model, usage: usageOf(usage) };
    } else if (event.type === "content_block_start") {
      const { index, content_block: block } = event;
      if (block.type === "tool_use") calls.set(index, { id: block.id, name: block.name, arguments: "" });
      else if (block.type === "thinking" || block.type === "redacted_thinking") thoughts.set(index, block);
      else if (block.type === "text" && block.text) yield { type: "text", text: block.text };
    } else if (event.type === "content_block_delta") {
      const { index, delta } = event;
      const [call, thought] = [calls.get(index), thoughts.get(index)];
      if (delta.type === "text_delta") yield { type: "text", text: delta.text };
      else if (delta.type === "input_json_delta" && call) call.arguments += delta.partial_json;
      else if (delta.type === "signature_delta" && thought?.type === "thinking") thought.signature = delta.signature;
      else if (delta.type === "thinking_delta") {
        if (thought?.type === "thinking") thought.thinking += delta.thinking;
        yield { type: "think", text: delta.thinking };
      }
    } else if (event.type === "message_delta") {
      // These counts are totals, and a null one has not changed.
      usage = { ...usage, ...Object.fromEntries(Object.entries(event.usage ?? {}).filter(([, n]) => n !== null)) };
      yield { type: "receipt", usage: usageOf(usage) };
      stopReason = event.delta.stop_reason ?? stopReason;
    }
  }
  if (!stopReason) return;
  for (const call of calls.values()) yield { type: "tool-call", call };
  yield { type: "finish", reason: finishReasons[stopReason] ?? "stop", providerState: [...thoughts.values()] };
}

/** Anthropic's `input_tokens` leaves out the cached ones. */
function usageOf(usage: Partial<Anthropic.MessageDeltaUsage>): Usage {
  const cacheRead = usage.cache_read_input_tokens ?? undefined;
  const cacheWrite = usage.cache_creation_input_tokens ?? undefined;
  return {
    input: (usage.input_tokens ?? 0) + (cacheRead ?? 0) + (cacheWrite ?? 0),
    output: usage.output_tokens ?? 0,
    cacheRead,
    cacheWrite,
    reasoning: usage.output_tokens_details?.thinking_tokens,
  };
}
