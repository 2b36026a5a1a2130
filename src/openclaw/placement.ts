import type { Explanation, Message, Role, StackPreview } from "../index.js";
import type { HookText, HostMessage } from "./host.js";
import { blocksOf, type Line, withText } from "./transcript.js";

type Row = StackPreview["rows"][number];
type Built = Explanation["messages"][number];

/** A built prompt, and what ties it to the host's history. */
export interface BuiltTurn {
  prompt: Pick<Explanation, "messages" | "budget">;
  rows: readonly Row[];
  lines: readonly Line[];
  /** One for each line. */
  history: readonly Message[];
  current: Message;
}

/** A message of the built prompt. */
interface Piece {
  role: Role;
  text: string;
  /** Of the chat's message that it is. */
  messageId?: string;
  /** The stack's entry that it begins with. */
  row?: Row;
  rewritten: boolean;
}

export interface Placed {
  messages: HostMessage[];
  hook: HookText;
  /** The names of the assistant prompts behind the current message. */
  unsent: string[];
}

/** The stack's entries that follow the current message. */
export function rowsBehind(rows: readonly Row[]): Row[] {
  const history = rows.findIndex(({ marker }) => marker === "history");
  return rows.slice(history + 1).filter(({ depth }) => !depth);
}

function pieceOf({ role, spans }: Built, rows: readonly Row[]): Piece {
  // A placeholder can bring a card's text or a message into a prompt; `item` says where it stood.
  const homes = spans.map(({ source, via }) => {
    const item = via?.find((cause) => cause.item !== undefined)?.item;
    return item === undefined || item === source.id ? source : { kind: "prompt", id: item };
  });
  const home = homes.find(({ kind }) => kind !== "layout");
  return {
    role,
    text: spans.map(({ text }) => text).join(""),
    messageId: home?.kind === "message" ? home.id : undefined,
    row: rows.find(({ item, marker }) => home?.kind === "prompt" && item === home.id && !marker),
    rewritten: spans.some(({ via }) => via !== undefined),
  };
}

/** The prompt in three: for the system prompt, ahead of the current message, and behind it. */
function split({ prompt, rows, current }: BuiltTurn): Record<"head" | "body" | "tail", Piece[]> {
  const pieces = prompt.messages.map((message) => pieceOf(message, rows));
  const start = pieces.findLastIndex(({ row }) => row?.placement === "prependSystem") + 1;
  const behind = new Set(rowsBehind(rows));
  // A current message without text is not in the prompt.
  const found = pieces.findIndex(({ messageId, row }) => messageId === current.id || (row && behind.has(row)));
  const end = found < 0 ? pieces.length : found;
  return {
    head: pieces.slice(0, start),
    body: pieces.slice(start, end),
    tail: pieces.slice(end).filter(({ messageId }) => messageId === undefined),
  };
}

function hookText(head: readonly Piece[], tail: readonly Piece[]): HookText {
  const join = (pieces: readonly Piece[]) => pieces.map(({ text }) => text).join("\n\n") || undefined;
  return { prependSystemContext: join(head), appendContext: join(tail) };
}

export function placeInHook(turn: BuiltTurn, messages: HostMessage[]): Placed {
  const { head, tail } = split(turn);
  const fitting = tail.filter(({ row }) => row?.placement === "prependContext");
  return { messages, hook: hookText(head, fitting), unsent: [] };
}

/** All that follows the current message goes through the hook, so that it keeps its order. */
export function placeInEngine(turn: BuiltTurn, messages: readonly HostMessage[], withHook: boolean): Placed {
  const { head, body, tail } = split(turn);
  const sent = tail.filter(({ role }) => role !== "assistant");
  const unsent = tail.filter(({ role }) => role === "assistant").map(({ row }) => row?.name ?? "a lore entry or note");
  if (withHook) return { messages: weave(turn, messages, body, []), hook: hookText(head, sent), unsent };
  return { messages: weave(turn, messages, [...head, ...body], sent), hook: {}, unsent };
}

/** The host's messages with their built texts, and the other pieces between them. */
function weave(
  turn: BuiltTurn,
  messages: readonly HostMessage[],
  body: readonly Piece[],
  end: readonly Piece[],
): HostMessage[] {
  const { lines, history, prompt } = turn;
  const lineOf = new Map(history.map(({ id }, n) => [id, lines[n] as Line]));
  const slots = messages.map((message) => ({ ahead: [] as Piece[], message: message as HostMessage | undefined }));
  const built = new Map(body.map((piece) => [piece.messageId, piece]));

  // Shortening the history is the host's job, so what did not fit our budget goes as it is.
  const cut = prompt.budget.cuts.find((cut) => cut.kind === "history")?.count ?? 0;
  for (const [id, line] of [...lineOf].slice(cut)) {
    const { text = "", rewritten = true } = built.get(id) ?? {};
    const slot = slots[line.index];
    if (slot?.message && (rewritten || !sameWords(text, line.text))) slot.message = withText(slot.message, text);
  }

  const safe = outsideToolCalls(messages);
  let waiting: Piece[] = [];
  let first = true;
  for (const piece of body) {
    const line = lineOf.get(piece.messageId ?? "");
    if (!line) waiting.push(piece);
    else {
      slots[first ? 0 : (safe[line.index] ?? 0)]?.ahead.push(...waiting);
      [waiting, first] = [[], false];
    }
  }
  if (first) slots[0]?.ahead.push(...waiting.splice(0));
  return [
    ...slots.flatMap(({ ahead, message }) => [...ahead.map(carrier), ...(message ? [message] : [])]),
    ...[...waiting, ...end].map(carrier),
  ];
}

/** Storing a reply tidies its white space, which is no reason to change the host's text. */
export function sameWords(a: string, b: string): boolean {
  return a === b || a.replace(/\s/g, "") === b.replace(/\s/g, "");
}

/** For each index, the nearest one up to it at which an insertion parts no tool call from its result. */
function outsideToolCalls(messages: readonly HostMessage[]): number[] {
  const safe = messages.map((_, index) => index);
  const calls = new Map<string | undefined, number>();
  for (const [index, message] of messages.entries()) {
    for (const { type, id } of blocksOf(message)) if (type === "toolCall") calls.set(id, index);
    const call = message.role === "toolResult" ? calls.get(message.toolCallId) : undefined;
    if (call !== undefined) safe.fill(safe[call] ?? call, call, index + 1);
  }
  return safe;
}

const noTokens = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

/**
 * The host drops system messages, and stamps user messages. It sends a custom one as a user message with just its text.
 * The time is fixed, so that the same turn gives the same request.
 */
function carrier({ role, text }: Piece): HostMessage {
  if (role !== "assistant")
    return { role: "custom", customType: "lorelog", content: text, display: false, timestamp: 0 };
  const usage = { ...noTokens, totalTokens: 0, cost: { ...noTokens, total: 0 } };
  return { role, content: [{ type: "text", text }], stopReason: "stop", usage, timestamp: 0 };
}
