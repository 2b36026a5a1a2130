import { randomBytes } from "node:crypto";
import { type Chat, LorelogError, type NewChat, type NewMessage, type OwnerView } from "../../index.js";
import { Problem } from "../problem.js";
import { digestOf } from "../request.js";

/** The chat that a header names, and the id of the card that is to speak in it. The first request makes the chat. */
export async function keptChat(view: OwnerView, wanted: NewChat & { id: string; card: string }) {
  const unless = (code: string, instead: () => Promise<Chat>) => (error: unknown) => {
    if (error instanceof LorelogError && error.code === code) return instead();
    throw error;
  };
  const get = () => view.chats.get(wanted.id);
  const create = () => view.chats.create(wanted).catch(unless("id_conflict", get));
  const speaker = await view.cards.get(wanted.card);
  const chat = await get().catch(unless("chat_not_found", create));
  if ((await chat.info()).cards.some(({ card }) => card === speaker.id)) return { chat, speaker: speaker.id };
  throw new Problem("invalid_argument", `${speaker.name} is not in the chat "${chat.id}". Name another chat or model.`);
}

/** OpenAI's clients retry by themselves and send no key, so a message that still waits for its reply is not doubled. */
export async function addOnce(chat: Chat, message: NewMessage, idempotencyKey: string | undefined): Promise<void> {
  if (idempotencyKey !== undefined) {
    await chat.addMessage(message, { idempotencyKey: `message ${idempotencyKey}` });
    return;
  }
  // The stored text may differ from the sent one, so the id says what was sent.
  const mark = digestOf(JSON.stringify(message));
  const [last] = await chat.messages({ last: 1 });
  if (last?.id.startsWith(mark)) return;
  const { generation } = await chat.info();
  if (generation && generation.expiresAt > Date.now()) {
    throw new Problem("generation_in_progress", `The chat "${chat.id}" is answering another message. Wait for that.`);
  }
  await chat.addMessage({ ...message, id: `${mark}-${randomBytes(6).toString("hex")}` });
}
