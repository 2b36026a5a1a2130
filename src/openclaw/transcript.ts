import { createHash } from "node:crypto";
import type { HostBlock, HostMessage } from "./host.js";

/** A message of the host in which the user or the agent says something. Tool traffic and summaries are not lines. */
export interface Line {
  role: "user" | "assistant";
  text: string;
  /** Its place among the host's messages. */
  index: number;
}

export function blocksOf({ content = [] }: HostMessage): HostBlock[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}

export function textOf(message: HostMessage): string {
  return blocksOf(message)
    .flatMap(({ type, text }) => (type === "text" && text ? text : []))
    .join("\n");
}

export function linesOf(messages: readonly HostMessage[]): Line[] {
  return messages.flatMap((message, index): Line[] => {
    const { role } = message;
    if (role !== "user" && role !== "assistant") return [];
    const text = textOf(message);
    return text.trim() ? [{ role, text, index }] : [];
  });
}

/** Pictures, reasoning and tool calls stay where they are. Undefined when nothing is left. */
export function withText(message: HostMessage, text: string): HostMessage | undefined {
  if (typeof message.content === "string") return text ? { ...message, content: text } : undefined;
  const blocks = blocksOf(message);
  const first = blocks.find(({ type }) => type === "text");
  const content = blocks.flatMap((block) => {
    if (block.type !== "text") return block;
    return block === first && text ? { ...block, text } : [];
  });
  return content.some(({ type }) => type !== "thinking") ? { ...message, content } : undefined;
}

/** What a tokenizer can count of a message. A picture's bytes are no text. */
export function countableTexts(message: HostMessage): string[] {
  const blocks = blocksOf(message).filter(({ type }) => type !== "image");
  const summary = typeof message.summary === "string" ? [message.summary] : [];
  return [...summary, ...blocks.map((block) => block.text ?? JSON.stringify(block))];
}

export function shortHash(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 10);
}
