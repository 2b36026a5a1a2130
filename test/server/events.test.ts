import { expect, test } from "vitest";
import { temporaryDir, testEngine } from "../support/engine.js";
import { testServer } from "../support/server.js";
import { chatPath, servedChat } from "./scene.js";

const feeds = ["/v1/events", `${chatPath}/events`];

test.each(feeds)("%s follows live, and resumes by Last-Event-ID with nothing lost or doubled", async (path) => {
  const { client, chat } = await servedChat();
  const stored = (await client.get(path)).body.items.length;
  const first = await client.events("GET", path);
  await chat.addMessage({ id: "live", text: "One" });
  const seen = (await first.take(stored + 2)).at(-1);
  expect(seen?.data.data.message.id).toBe("live");
  await first.drop();

  await chat.addMessage({ id: "missed", text: "Two" });
  const second = await client.with({ "last-event-id": seen?.id ?? "" }).events("GET", path);
  await chat.addMessage({ id: "later", text: "Three" });
  const [ready, ...events] = await second.take(3);
  expect(ready).toMatchObject({ event: "ready", id: seen?.id });
  expect(events.map(({ data }) => data.data.message.id)).toEqual(["missed", "later"]);
});

test.each(feeds)("%s comes in pages too", async (path) => {
  const { client } = await servedChat();
  const first = (await client.get(`${path}?limit=1`)).body;
  const rest = (await client.get(`${path}?cursor=${encodeURIComponent(first.next)}`)).body;
  expect({ items: [...first.items, ...rest.items] }).toEqual((await client.get(path)).body);
});

test("a feed can start now", async () => {
  const { client, chat } = await servedChat();
  const feed = await client.events("GET", "/v1/events?cursor=now");
  await chat.deleteMessage("m-1");
  expect(await feed.take(2)).toMatchObject([{ event: "ready" }, { data: { type: "message.deleted", id: "c" } }]);
});

test.each(feeds)("%s refuses a bad Last-Event-ID with a status", async (path) => {
  const { client } = await servedChat();
  await expect(client.with({ "last-event-id": "?" }).events("GET", path)).rejects.toThrow(/^400/);
});

test("revoking a token ends its open feed", async () => {
  const { clientFor, engine } = await servedChat({ limits: { heartbeatMs: 20 } });
  const feed = await (await clientFor("a")).events("GET", "/v1/events");
  for (const { id } of await engine.tokens.list()) await engine.tokens.revoke(id);
  await expect(feed.take()).rejects.toThrow("terminated");
});

test("an owner's cursor outlives its token and its server", async () => {
  const dataDir = await temporaryDir();
  const [one, two] = [await servedChat({ dataDir }), await testServer({ engine: await testEngine({ dataDir }) })];
  const [ready] = await (await (await one.clientFor("default")).events("GET", "/v1/events?cursor=now")).take(1);
  for (const { id } of await one.engine.tokens.list()) await one.engine.tokens.revoke(id);
  await one.chat.deleteMessage("m-1");

  const path = `/v1/events?cursor=${ready?.id}`;
  expect((await (await two.clientFor("default")).get(path)).body.items).toMatchObject([{ type: "message.deleted" }]);
});

test("the cursor of now does not show whether anyone has written", async () => {
  const owner = await (await servedChat()).clientFor("a");
  const now = async () => (await (await owner.events("GET", "/v1/events?cursor=now")).take(1))[0]?.id;
  expect(await now()).not.toBe(await now());
});
