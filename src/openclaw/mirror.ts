import { randomUUID } from "node:crypto";
import type { Chat, Message } from "../index.js";
import { type Line, shortHash } from "./transcript.js";

type Said = Pick<Line, "role" | "text">;

/**
 * The host's messages have no ids, and a stored text may differ from the host's after rules and macros. So a message's
 * id begins with a hash of what the host has.
 */
const markOf = ({ role, text }: Said) => shortHash(`${role} ${text.trim()}`);

export function messageId(said: Said, occasion: string = randomUUID()): string {
  return `${markOf(said)}-${shortHash(occasion)}`;
}

/** A test for the message that stands for this line. */
export function standsFor(said: Said): (message: Message | undefined) => boolean {
  const mark = markOf(said);
  return (message) => message?.role === said.role && (message.id.startsWith(mark) || message.text === said.text);
}

/** The messages that stand for the first lines, as far as they go. */
function align(visible: readonly Message[], lines: readonly Line[]): { kept: Message[]; rewound: boolean } {
  const tests = lines.map(standsFor);
  const fitsAt = (start: number) => tests.every((test, offset) => test(visible[start + offset]));
  const surplus = visible.length - lines.length;
  if (fitsAt(surplus)) return { kept: visible.slice(surplus), rewound: false };
  if (fitsAt(0)) return { kept: visible.slice(0, lines.length), rewound: true };
  const kept: Message[] = [];
  for (const message of visible) if (tests[kept.length]?.(message)) kept.push(message);
  return { kept, rewound: false };
}

/**
 * Makes the chat's visible messages those of the host's history, and then the current one. What the host has compacted
 * away is hidden, and keeps its store writes. Turns that it has taken back are deleted, and lose them.
 */
export async function mirror(
  chat: Chat,
  lines: readonly Line[],
  prompt: string,
): Promise<{ history: Message[]; current: Message }> {
  const visible = (await chat.messages()).filter(({ hidden }) => !hidden);
  const asked: Said = { role: "user", text: prompt };
  const last = lines.at(-1);
  // The host assembles again when it retries a turn.
  const retried = standsFor(asked)(visible.at(-1)) && !(last && standsFor(last)(visible.at(-1)));
  const earlier = retried ? visible.pop() : undefined;
  const { kept, rewound } = align(visible, lines);
  const missing = lines.slice(kept.length);

  const staying = new Set(kept);
  for (const { id } of visible.filter((message) => !staying.has(message)).reverse()) {
    await (rewound ? chat.deleteMessage(id) : chat.hideMessage(id));
  }
  if (earlier && missing.length === 0) return { history: kept, current: earlier };
  if (earlier) await chat.deleteMessage(earlier.id);
  for (const line of missing) kept.push(await add(chat, line));
  return { history: kept, current: await add(chat, asked) };
}

export function add(chat: Chat, { role, text }: Said, occasion?: string): Promise<Message> {
  return chat.addMessage({ id: messageId({ role, text }, occasion), role, text });
}
