import type { Chat, Engine, Reply } from "../index.js";
import type { SessionRef } from "./host.js";
import { add, messageId, standsFor } from "./mirror.js";
import { type Line, shortHash } from "./transcript.js";
import { readWorkspace } from "./workspace.js";

const owner = "default";

/** What a session's next prompt is built from. */
export interface Casting {
  agent: string;
  stack: string;
  books: string[];
  context: number;
  model?: string;
  workspaceDir?: string;
}

/** A key outlives `/new`, and an id does not. The key comes first, so that it finds the chat as a prefix. */
export function chatIdOf({ sessionKey = "session", sessionId = "" }: SessionRef): string {
  return `${sessionKey.slice(0, 200)}@${shortHash(`${sessionKey} ${sessionId}`)}`;
}

function unless(code: string): (error: unknown) => undefined {
  return (error) => {
    if ((error as { code?: string }).code !== code) throw error;
  };
}

export function findChat(engine: Engine, session: SessionRef): Promise<Chat | undefined> {
  return engine.as(owner).chats.get(chatIdOf(session)).catch(unless("chat_not_found"));
}

export async function findBooks(engine: Engine, references: readonly string[]) {
  const all = references.length > 0 ? await engine.as(owner).lorebooks.list() : [];
  const find = (reference: string) =>
    all.find(({ id }) => id === reference) ?? all.find(({ name }) => name === reference);
  return {
    ids: [...new Set(references.flatMap((reference) => find(reference)?.id ?? []))],
    missing: references.filter((reference) => !find(reference)),
  };
}

/** The session's chat, bound to today's stack and workspace, and free for a generation. */
export async function readyChat(engine: Engine, session: SessionRef, casting: Casting): Promise<Chat> {
  const { agent, stack, books, context, model = "" } = casting;
  const { persona, card: file } = await readWorkspace(casting.workspaceDir, agent);
  // An agent writes these files itself, and a model's text is never code.
  const { id: card } = await engine.cards.import(file, { id: `agent:${agent}`, scripts: false });
  const bindings = { stack, card, persona, books, hosted: { context } };
  const chat = await findChat(engine, session);
  if (!chat) return engine.as(owner).chats.create({ id: chatIdOf(session), ...bindings, settings: { model } });

  const now = await chat.info();
  if (now.generation) await chat.generation(now.generation.id).cancel();
  const bound = [
    now.stack,
    now.cards[0]?.card,
    now.persona?.name,
    now.persona?.description,
    now.books,
    now.hosted?.context,
  ];
  const wanted = [stack, card, persona.name, persona.description, books, context];
  if (JSON.stringify(bound) !== JSON.stringify(wanted)) await chat.bind(bindings);
  if (now.settings.model !== model) await chat.configure({ model });
  return chat;
}

/**
 * Ends the open generation with a turn's lines, from the user's to the final reply. The ids come from `key`, so that a
 * repeat adds nothing. Undefined when no generation is open.
 */
export async function completeTurn(
  chat: Chat,
  lines: readonly Line[],
  key: string,
): Promise<(Reply & { raw: string }) | "duplicate" | undefined> {
  const last = lines.at(-1);
  const reply = last?.role === "assistant" ? last : { role: "assistant" as const, text: "" };
  const id = messageId(reply, key);
  if (await chat.message(id).catch(unless("message_not_found"))) return "duplicate";
  const { generation } = await chat.info();
  if (!generation) return undefined;

  const asked = lines[0]?.role === "user" ? lines[0] : undefined;
  const between = lines.filter((line) => line !== asked && line !== reply);
  // The host may store the user's message without the envelope that the model saw.
  const [current] = await chat.messages({ last: 1 });
  const betweenIds = between.map((line) => messageId(line, `${key} ${line.index}`));
  if (asked && current?.role === "user" && !betweenIds.includes(current.id) && !standsFor(asked)(current)) {
    await chat.editMessage(current.id, { text: asked.text });
  }
  for (const line of between) await add(chat, line, `${key} ${line.index}`);
  return { ...(await chat.generation(generation.id).complete({ text: reply.text, messageId: id })), raw: reply.text };
}
