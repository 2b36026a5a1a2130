export interface ModelMessage {
  id: string;
  role: string;
  hidden: boolean;
  swipes: string[];
  swipeIndex: number;
}

/** A host's write has no `reply`. A generation's has none that exists until it completes. */
export interface ModelWrite {
  key: string;
  value: unknown;
  reply?: { id: string; swipe: number };
}

/** A chat as plain lists, with the timeline rule spelled out and nothing cached. */
export interface ChatModel {
  messages: ModelMessage[];
  writes: ModelWrite[];
}

export function storeOf({ messages, writes }: ChatModel): Record<string, unknown> {
  const isLive = ({ reply }: ModelWrite) =>
    !reply || messages.some(({ id, swipeIndex }) => id === reply.id && swipeIndex === reply.swipe);
  const latest = new Map(writes.filter(isLive).map(({ key, value }) => [key, value]));
  return Object.fromEntries([...latest].filter(([, value]) => value !== undefined));
}

export type TurnType = "normal" | "regenerate" | "swipe" | "continue";

/** Notes the writes of the counting preset, and gives what completes the generation. */
export function beginTurn(chat: ChatModel, type: TurnType, edition: number): (id: string, text: string) => void {
  const last = chat.messages.at(-1);
  const target = type === "continue" || (type !== "normal" && last?.role !== "user") ? last : undefined;
  const seen = type === "continue" ? chat.messages : chat.messages.filter((message) => message !== target);
  const turn = Number(storeOf({ ...chat, messages: seen }).turn ?? 0) + 1;
  const reply = { id: "", swipe: 0 };
  chat.writes.push({ key: "turn", value: turn, reply }, { key: "edition", value: `${edition}`, reply });

  return (id, text) => {
    const message = { id, role: "assistant", hidden: false, swipes: [text], swipeIndex: 0 };
    if (!target) chat.messages.push(message);
    else if (type === "regenerate") chat.messages[chat.messages.indexOf(target)] = message;
    else if (type === "swipe") target.swipeIndex = target.swipes.push(text) - 1;
    else target.swipes[target.swipeIndex] += text;
    const holder = target && type !== "regenerate" ? target : message;
    Object.assign(reply, { id: holder.id, swipe: holder.swipeIndex });
  };
}
