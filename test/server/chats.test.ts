import { expect, test } from "vitest";
import { bookFile, cardFile, presetFile, reply, texts } from "../support/engine.js";
import { type Client, testServer } from "../support/server.js";
import { chatPath, servedChat } from "./scene.js";

async function pages(client: Client, path: string, field = "id"): Promise<string[][]> {
  const all: string[][] = [];
  for (let cursor = ""; ; ) {
    const { body } = await client.get(`${path}?limit=2${cursor}`);
    all.push(body.items.map((item: Record<string, string>) => item[field]));
    if (body.next === undefined) return all;
    cursor = `&cursor=${body.next}`;
  }
}

test.each(["guild/7 #général?%", "猫".repeat(256)])("a chat is read back under the id %.20s", async (id) => {
  const { client } = await testServer();
  expect(await client.post("/v1/chats", { id })).toMatchObject({ status: 201, body: { id, version: 1 } });
  const read = await client.get(`/v1/chats/${encodeURIComponent(id)}`);
  expect([read.body.id, read.headers.get("etag")]).toEqual([id, '"1"']);
});

test("chats, messages, variables and assets come in pages", async () => {
  const { client, engine, chat } = await servedChat();
  for (const id of ["e", "a", "d"]) {
    await engine.chats.create({ id });
    await chat.addMessage({ id, text: id });
    await chat.store.set(id, 1);
    await engine.cards.import(cardFile({ name: id }));
  }
  expect(await pages(client, "/v1/chats")).toEqual([
    ["a", "c"],
    ["d", "e"],
  ]);
  expect(await pages(client, `${chatPath}/messages`)).toEqual([
    ["d", "a"],
    ["e", "m-1"],
  ]);
  expect(await pages(client, `${chatPath}/store`, "key")).toEqual([["a", "d"], ["e"]]);
  expect(await pages(client, "/v1/cards", "name")).toEqual([
    ["a", "d"],
    ["e", "Mira"],
  ]);
});

test("paging goes on when the message at its cursor has been deleted", async () => {
  const { client, chat } = await servedChat();
  await chat.addMessage({ id: "m-2", text: "Two" });
  const { next } = (await client.get(`${chatPath}/messages?limit=1`)).body;
  await chat.deleteMessage("m-2");
  expect((await client.get(`${chatPath}/messages?cursor=${next}`)).body).toMatchObject({ items: [{ id: "m-1" }] });
});

test("a message is edited, hidden, swiped and deleted", async () => {
  const { client, chat } = await servedChat();
  const path = `${chatPath}/messages/${(await reply(chat, "normal", "First")).message?.id}`;
  await reply(chat, "swipe", "Second");
  expect((await client.patch(path, { swipeIndex: 0 })).body.text).toBe("First");
  expect((await client.patch(path, { text: "Edited" })).body.text).toBe("Edited");
  expect((await client.patch(path, { hidden: true })).body.hidden).toBe(true);
  expect((await client.patch(path, { hidden: false, text: "Both" })).status).toBe(400);
  expect((await client.delete(path)).status).toBe(204);
  expect(await texts(chat)).toEqual(["Hello"]);
});

test("If-Match takes a read's ETag, and refuses it once the chat has changed", async () => {
  const { client, chat } = await servedChat();
  const atVersion = client.with({ "if-match": (await client.get(`${chatPath}/messages`)).headers.get("etag") ?? "" });
  expect((await atVersion.post(`${chatPath}/messages`, { text: "Mine" })).status).toBe(201);
  for (const stale of [
    await atVersion.post(`${chatPath}/messages`, { text: "Late" }),
    await atVersion.put(`${chatPath}/store/hp`, { value: 1 }),
    await atVersion.post(`${chatPath}/generations`),
  ]) {
    expect(stale).toMatchObject({ status: 412, body: { code: "version_conflict" } });
  }
  expect(await texts(chat)).toEqual(["Hello", "Mine"]);
});

test("a message that is sent again with its Idempotency-Key is stored once", async () => {
  const { client, chat } = await servedChat();
  const send = () => client.with({ "idempotency-key": "k" }).post(`${chatPath}/messages`, { text: "Once" });
  expect((await send()).body).toEqual((await send()).body);
  expect(await texts(chat)).toEqual(["Hello", "Once"]);
});

test.each([`${chatPath}/store`, "/v1/globals/store"])("%s keeps any JSON value", async (store) => {
  const { client } = await servedChat();
  for (const value of ["null", "0", '{"__proto__":{"a":1}}']) {
    await client.put(`${store}/a%2Fb`, `{"value":${value}}`);
    expect(JSON.stringify((await client.get(`${store}/a%2Fb`)).body.value)).toBe(value);
  }
  expect((await client.put(`${store}/a%2Fb`, {})).status).toBe(400);
  await client.delete(`${store}/a%2Fb`);
  expect((await client.get(`${store}/a%2Fb`)).body.code).toBe("variable_not_found");
});

test("a fork and a snapshot show the past", async () => {
  const { client, chat } = await servedChat();
  const version = await chat.version();
  await chat.editMessage("m-1", { text: "Changed" });
  await client.post(`${chatPath}/forks`, { id: "f", version });
  expect((await client.get("/v1/chats/f/messages/m-1")).body.text).toBe("Hello");
  expect((await client.get(`${chatPath}/snapshot?version=${version}`)).body.messages[0].text).toBe("Hello");
});

test("uploaded files, bindings, settings and globals reach the prompt", async () => {
  const { client } = await testServer();
  await client.post("/v1/presets?id=p", presetFile("{{char}} meets {{user}} in {{model}}."));
  await client.post("/v1/cards", cardFile());
  await client.post("/v1/lorebooks?name=Isles", bookFile({ constant: true, content: "Salt." }));
  await client.put("/v1/globals/personas/tom", { name: "Tom" });
  await client.patch("/v1/globals", { books: ["Isles"] });
  await client.post("/v1/chats", { id: "c" });
  await client.patch(`${chatPath}/bindings`, { preset: "p", card: "Mira", persona: "tom" });
  await client.patch(`${chatPath}/settings`, { model: "fog" });
  const { messages, activatedLore } = (await client.post(`${chatPath}/preview`)).body;
  expect([messages[0].content, activatedLore]).toEqual(["Mira meets Tom in fog.", ["Isles.0"]]);
});

test("an exported PNG card and chat import again", async () => {
  const { client } = await servedChat();
  const png = new Uint8Array(await (await client.fetch("GET", "/v1/cards/Mira/png")).arrayBuffer());
  const other = (await testServer()).client;
  expect(await other.with({ "content-type": "image/png" }).post("/v1/cards", png)).toMatchObject({ status: 201 });
  expect(await other.post("/v1/cards", png)).toMatchObject({
    status: 200,
    body: { name: "Mira", status: "unchanged" },
  });
  await other.post("/v1/chat-imports?id=c", (await client.get(`${chatPath}/export`)).body);
  expect((await other.get(`${chatPath}/messages`)).body.items).toMatchObject([{ text: "Hello" }]);
});

test("a check names a file's faults", async () => {
  const { client } = await testServer();
  expect((await client.post("/v1/checks", presetFile("<% if ( %>"))).body.diagnostics).toMatchObject([
    { item: "main" },
  ]);
});
