import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { cardFile, testEngine, texts } from "../support/engine.js";
import { type Client, testServer } from "../support/server.js";
import { chatPath, heldModel, servedChat } from "./scene.js";

async function withChats(client: Client, ...ids: string[]): Promise<Client> {
  for (const id of ids) await client.post("/v1/chats", { id });
  return client;
}

test("a JSON body and a file each have a limit", async () => {
  const { client } = await servedChat({ limits: { bodyBytes: 1000, fileBytes: 5000 } });
  const card = (length: number) => cardFile({ description: "a".repeat(length) });
  expect((await client.post(`${chatPath}/messages`, { text: "a".repeat(1000) })).body).toMatchObject({
    status: 413,
    detail: expect.stringContaining("1000 bytes"),
  });
  expect((await client.post("/v1/cards", card(4000))).status).toBe(201);
  expect((await client.post("/v1/cards", card(5000))).body).toMatchObject({ status: 413, code: "body_too_large" });
});

test("the rate is limited for each owner, over all of its tokens and routes", async () => {
  const { clientFor } = await testServer({ limits: { requestsPerMinute: 2 } });
  const [a, again, b] = [await clientFor("a"), await clientFor("a"), await clientFor("b")];
  await a.get("/v1/chats");
  await a.get("/v1/cards");
  const refused = await again.get("/v1/presets");
  expect(refused).toMatchObject({ status: 429, body: { code: "rate_limited" } });
  expect(Number(refused.headers.get("retry-after"))).toBeGreaterThan(1);
  expect([(await b.get("/v1/chats")).status, (await a.get("/healthz")).status]).toEqual([200, 200]);
});

test("running and begun generations count against their owner alone, until they end", async () => {
  const model = heldModel();
  const { clientFor } = await testServer({ engine: await testEngine({ model }), limits: { openGenerations: 2 } });
  const [a, b] = [await withChats(await clientFor("a"), "1", "2", "3"), await withChats(await clientFor("b"), "1")];
  const running = await a.events("POST", "/v1/chats/1/generations");
  await a.post("/v1/chats/2/generations/begin");
  for (const path of ["/v1/chats/3/generations", "/v1/chats/3/generations/begin"]) {
    expect(await a.post(path)).toMatchObject({ status: 429, body: { code: "too_many_open" } });
  }
  expect((await b.post("/v1/chats/1/generations/begin")).status).toBe(201);
  model.release();
  await running.take();
  expect((await a.post("/v1/chats/3/generations")).status).toBe(200);
});

test("a begun generation that was ended elsewhere, or has expired, frees its place", async () => {
  const { client, chat } = await servedChat({ limits: { openGenerations: 1 } });
  const begin = (body?: object) => client.post(`${chatPath}/generations/begin`, body);
  await chat.generation((await begin()).body.id).cancel();
  expect((await begin({ timeoutMs: 50 })).status).toBe(201);
  await vi.waitFor(async () => expect((await begin()).status).toBe(201));
});

test("open streams are limited", async () => {
  const { client } = await testServer({ limits: { openStreams: 1 } });
  const first = await client.events("GET", "/v1/events");
  await expect(client.events("GET", "/v1/events")).rejects.toThrow(/^429/);
  await first.drop();
  await vi.waitFor(() => client.events("GET", "/v1/events"));
});

test("a reader that takes nothing is dropped, with most of the feed unsent", async () => {
  const { url, client, chat } = await servedChat({ limits: { slowReaderMs: 200 } });
  for (let count = 0; count < 24; count++) await chat.addMessage({ text: "a".repeat(1_000_000) });
  const socket = connect(Number(new URL(url).port), "127.0.0.1");
  socket.write("GET /v1/events HTTP/1.1\r\nHost: localhost\r\nAccept: text/event-stream\r\n\r\n");
  await once(socket, "readable");
  const dropped = async () => expect((await client.get("/metrics")).body).toContain("lorelog_open_streams 0");
  await vi.waitFor(dropped, { timeout: 20_000 });
  await once(socket.resume(), "close");
  expect(socket.bytesRead).toBeLessThan(12_000_000);
});

test("a large response that no one reads is dropped too", async () => {
  const { url, chat } = await servedChat({ limits: { slowReaderMs: 100 } });
  for (let count = 0; count < 8; count++) await chat.addMessage({ text: "a".repeat(1_000_000) });
  const socket = connect(Number(new URL(url).port), "127.0.0.1");
  socket.write(`GET ${chatPath}/messages HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n`);
  await once(socket, "readable");
  await sleep(1000);
  await once(socket.resume(), "close");
  expect(socket.bytesRead).toBeLessThan(12_000_000);
});

test("stopping ends the feeds, and waits for a generation whose client has left", async () => {
  const model = heldModel();
  const { client, chat, close } = await servedChat({ model, limits: { graceMs: 30_000 } });
  const feed = await client.events("GET", "/v1/events");
  await (await client.events("POST", `${chatPath}/generations`)).drop();
  const closed = close();
  await feed.take();
  setTimeout(model.release, 100);
  await closed;
  expect(await texts(chat)).toEqual(["Hello", "One two."]);
});

test("a generation that outlasts the grace is cancelled, and its client told", async () => {
  const { client, chat, close } = await servedChat({ model: heldModel(), limits: { graceMs: 0 } });
  const events = await client.events("POST", `${chatPath}/generations`);
  await close();
  expect((await events.take()).at(-1)).toMatchObject({ event: "error", data: { code: "server_stopping" } });
  expect((await chat.info()).generation).toBeUndefined();
});
