// The good chats, and the stand-in for the model and the web. In a process of their own, the offender cannot delay them.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { type Client, clientOf, jsonOf } from "./client.js";
import { usualFile } from "./files.js";
import type { Started } from "./server.js";

export interface Played {
  turnMs: number[];
  errors: string[];
}

const [chats = 0, turnEveryMs = 0] = process.argv.slice(2).map(Number);
/** Then a player starts another chat, so that a turn is as much work late in a long run as in its quiet start. */
const turnsPerChat = 20;
const replyText = "The lamp is lit.";

const mock = createServer((request, response) =>
  request.resume().on("end", () => {
    if (request.url?.startsWith("/search")) {
      response.end(JSON.stringify({ results: [{ url: `${mockUrl}/page`, title: "Lamps", content: replyText }] }));
    } else if (request.url?.startsWith("/v1")) {
      const chunk = { choices: [{ index: 0, delta: { content: replyText }, finish_reason: "stop" }] };
      response.setHeader("content-type", "text/event-stream").end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
    } else response.setHeader("content-type", "text/html").end(`<p>${replyText}</p>`);
  }),
);
mock.keepAliveTimeout = 600_000;
await once(mock.listen(0, "127.0.0.1"), "listening");
const mockUrl = `http://127.0.0.1:${(mock.address() as AddressInfo).port}`;
process.on("disconnect", () => process.exit());
process.send?.(mockUrl);

const [{ url, secret }] = (await once(process, "message")) as [Started];
const post = <T>(client: Client, path: string, body: Buffer | string = "{}") =>
  jsonOf<T>(client({ method: "POST", path: `/v1${path}`, body }));

async function join(nth: number): Promise<Client> {
  const client = clientOf(url, { authorization: `Bearer ${secret}`, "lorelog-owner": `player-${nth}` });
  for (const kind of ["preset", "card", "lorebook"] as const) await post(client, `/${kind}s?id=own`, usualFile(kind));
  await startChat(client, 0);
  return client;
}

const startChat = (client: Client, id: number) =>
  post(client, "/chats", JSON.stringify({ id: `${id}`, preset: "own", card: "own", books: ["own"] }));

async function takeTurn(client: Client, turn: number): Promise<void> {
  const chat = Math.floor(turn / turnsPerChat);
  if (chat > 0 && turn % turnsPerChat === 0) await startChat(client, chat);
  await post(client, `/chats/${chat}/messages`, JSON.stringify({ text: `I walk on to place${turn % 50}.` }));
  const { text } = await post<{ text: string }>(client, `/chats/${chat}/generations`);
  if (text !== replyText) throw new Error(`The reply is "${text}"`);
}

let played: Played = { turnMs: [], errors: [] };
const running = new Set<Promise<unknown>>();

/** A turn is timed from when it was due, so a stall counts for all the turns that it delays. */
async function play(client: Client, firstTurn: number, first: number): Promise<never> {
  for (let [turn, due] = [firstTurn, first]; ; turn++, due += turnEveryMs) {
    await sleep(Math.max(0, due - performance.now()));
    const record = played;
    const taken = takeTurn(client, turn)
      .catch((error) => record.errors.push(String(error)))
      .then(() => record.turnMs.push(performance.now() - due));
    running.add(taken);
    await taken;
    running.delete(taken);
  }
}

const clients: Client[] = [];
for (let nth = 0; nth < chats; nth++) clients.push(await join(nth));
await takeTurn(clients[0] as Client, 0);
const start = performance.now();
for (const [nth, client] of clients.entries())
  void play(client, nth % turnsPerChat, start + (nth * turnEveryMs) / chats);
process.on("message", async () => {
  const record = played;
  played = { turnMs: [], errors: [] };
  await Promise.all(running);
  process.send?.(record);
});
process.send?.("playing");
