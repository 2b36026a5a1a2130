import type Anthropic from "@anthropic-ai/sdk";
import type { ModelMessage } from "./model.js";
import { argumentsOf } from "./tool-loop.js";

/** One content block, and whose turn it is part of. */
export interface Part {
  role: "system" | "user" | "assistant";
  block: Anthropic.ContentBlockParam;
}

export function textPart(role: Part["role"], text: string): Part {
  return { role, block: { type: "text", text } };
}

/** Only the system messages at the start are the system prompt. Later ones keep their place, in the user's turn. */
export function partsOf(messages: readonly ModelMessage[]): Part[] {
  const parts = messages.flatMap(partsOfMessage);
  const firstTurn = parts.findIndex(({ role }) => role !== "system");
  const system = firstTurn < 0 ? parts : parts.slice(0, firstTurn);
  const turns = parts
    .slice(system.length)
    .map((part): Part => (part.role === "system" ? { ...part, role: "user" } : part));
  return [...system, ...(turns[0]?.role === "user" ? [] : [textPart("user", "[Start]")]), ...turns];
}

/** The API has no names, and refuses a blank text block. */
function partsOfMessage(message: ModelMessage): Part[] {
  const { role, content } = message;
  if (role === "tool") {
    const { toolCallId, failed } = message;
    return [{ role: "user", block: { type: "tool_result", tool_use_id: toolCallId, content, is_error: failed } }];
  }
  const name = "name" in message && message.name && !content.startsWith(`${message.name}:`) ? `${message.name}: ` : "";
  const text = content.trim() === "" ? [] : [textPart(role, name + content)];
  if (!("toolCalls" in message)) return text;
  const thoughts = (message.providerState ?? []) as Anthropic.ContentBlockParam[];
  const calls = message.toolCalls.map((call): Part => {
    return { role, block: { type: "tool_use", id: call.id, name: call.name, input: argumentsOf(call) ?? {} } };
  });
  return [...thoughts.map((block) => ({ role, block })), ...text, ...calls];
}

/** A last turn of the assistant is continued, and may not end in white space. */
export function withOpenEnd(parts: readonly Part[]): readonly Part[] {
  const last = parts.at(-1);
  if (last?.role !== "assistant" || last.block.type !== "text") return parts;
  return parts.with(-1, { ...last, block: { ...last.block, text: last.block.text.trimEnd() } });
}

/** For a model that cannot continue its own turn. */
export function withClosedEnd(parts: readonly Part[]): readonly Part[] {
  return parts.at(-1)?.role === "assistant" ? [...parts, textPart("user", "[Continue]")] : parts;
}

/** Each message stays a block of its own, so that a prefix ends at the same place in the next request. */
export function promptFields(parts: readonly Part[]) {
  const turns: { role: Part["role"]; content: Part["block"][] }[] = [];
  for (const { role, block } of parts) {
    const last = turns.at(-1);
    if (last?.role === role) last.content.push(block);
    else turns.push({ role, content: [block] });
  }
  return { system: turns[0]?.role === "system" ? turns.shift()?.content : undefined, messages: turns };
}
