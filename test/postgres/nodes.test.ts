import { rm } from "node:fs/promises";
import { inspect } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { compactDataDir, openEngine } from "../../src/index.js";
import { appearance, filesHolding, markedChat } from "../features/operations/stores.js";
import { lorelog } from "../support/cli.js";
import { chatWithPrompt, presetFile, promptTexts, reply, temporaryDir, testEngine, texts } from "../support/engine.js";
import { testServer } from "../support/server.js";
import { sql } from "./databases.js";
import { testDatabase, testRelay } from "./test-database.js";

async function twoNodes() {
  const log = await testDatabase();
  const [a, b] = await Promise.all([testEngine({ log }), testEngine({ log })]);
  return { log, a, b };
}

test("a generation begun on one node locks the other, and can be completed or cancelled there", async () => {
  const { a, b } = await twoNodes();
  const here = await chatWithPrompt("{{incvar::turn}}", { view: a });
  const there = await b.chats.get(here.id);
  const { id } = await here.beginGeneration();
  await expect(there.beginGeneration()).rejects.toMatchObject({ code: "generation_in_progress" });
  await there.generation(id).complete({ text: "Aye." });
  await there.generation((await here.beginGeneration()).id).cancel();
  expect([await texts(here), await here.store.get("turn")]).toEqual([["Aye."], 1]);
});

test("idempotency keys, tokens, asset edits and globals hold across nodes at once", async () => {
  const { a, b } = await twoNodes();
  await a.presets.import(presetFile("First edition."), { id: "rules" });
  const here = await a.chats.create({ preset: "rules" });
  const there = await b.chats.get(here.id);
  await Promise.all([here, there].map((chat) => chat.addMessage({ text: "Once." }, { idempotencyKey: "k" })));
  await reply(there);
  await a.presets.import(presetFile("Edition {{getglobalvar::edition}}."), { id: "rules" });
  await a.globals.store.set("edition", 2);
  const { prompt } = await there.beginGeneration();
  expect(prompt.messages.map(({ content }) => content)).toEqual(["Edition 2.", "Once.", "Aye."]);

  const { client } = await testServer({ engine: b });
  const { id, secret } = await a.tokens.create({ owner: "ann" });
  const status = async () => (await client.with({ authorization: `Bearer ${secret}` }).get("/v1/chats")).status;
  expect(await status()).toBe(200);
  await a.tokens.revoke(id);
  expect(await status()).toBe(401);
});

test("a purge reaches the database, a running node, and a node that was down", async () => {
  const { log, a, b } = await twoNodes();
  const dataDir = await temporaryDir();
  const down = await testEngine({ log, dataDir });
  await markedChat(down.as("ann"), "anns", "ANNMARK", (await a.presets.import(presetFile("Narrate."))).id);
  await down.close();
  expect(await filesHolding(dataDir, "ANNMARK")).toHaveLength(1);
  const running = await b.chats.get("anns");
  await running.messages();

  await a.operations.purge({ owner: "ann" });
  await expect(running.messages()).rejects.toMatchObject({ code: "chat_not_found" });
  for (const table of ["events", "streams", "receipts", "tombstones"]) {
    expect(await sql(log, `select from lorelog.${table} as held where held::text ~ 'ANNMARK|anns'`)).toEqual([]);
  }
  const back = await testEngine({ log, dataDir });
  expect([await back.chats.list(), await back.as("ann").cards.list()]).toEqual([[], []]);
  await back.close();
  await compactDataDir({ dataDir });
  expect(await filesHolding(dataDir, "ANNMARK")).toEqual([]);
});

test("a node holds only the chats that it is asked for, and its directory may be deleted at any time", async () => {
  const { log, a } = await twoNodes();
  const preset = await a.presets.import(presetFile("Narrate."));
  for (const mark of ["ASKED", "OTHER"]) await markedChat(a.as("ann"), mark, mark, preset.id);
  const dataDir = await temporaryDir();
  const node = await testEngine({ log, dataDir });
  expect(await appearance(node, "ASKED")).toEqual(await appearance(a, "ASKED"));
  expect([(await filesHolding(dataDir, "ASKED")).length, await filesHolding(dataDir, "OTHER")]).toEqual([1, []]);

  await rm(dataDir, { recursive: true });
  await node.operations.ready();
  expect(await appearance(node, "OTHER")).toEqual(await appearance(a, "OTHER"));
  await node.close();
  expect(await appearance(await testEngine({ log, dataDir }), "ASKED")).toEqual(await appearance(a, "ASKED"));
});

test("a turn takes six round trips, however many assets the chat uses", async () => {
  const relay = await testRelay(await testDatabase());
  // The background's polls would fall among the turn's trips now and then.
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const engine = await testEngine({ log: relay.url });
  const chat = await markedChat(
    engine.as("ann"),
    "a",
    "MARK",
    (await engine.presets.import(presetFile("{{incvar::n}}"))).id,
  );
  relay.trips.length = 0;
  await chat.addMessage({ text: "Hello" });
  await reply(chat);
  expect(relay.trips.join(" ")).toBe("lookUp append lookUp append lookUp append");
});

test("while the database is away, /readyz fails and writes are refused as retryable; then all goes on", async () => {
  const relay = await testRelay(await testDatabase());
  const { client, engine } = await testServer({ engine: await testEngine({ log: relay.url }) });
  const seen: string[] = [];
  engine.events$.subscribe(({ type }) => seen.push(type));
  const chat = await engine.chats.create({ id: "a" });
  relay.setAway(true);
  expect((await client.get("/readyz")).status).toBe(503);
  expect(await client.post("/v1/chats/a/messages", { text: "Lost" })).toMatchObject({
    status: 503,
    body: { code: "storage_unavailable" },
  });
  relay.setAway(false);
  expect((await client.get("/readyz")).status).toBe(200);
  await chat.addMessage({ text: "Kept" });
  expect(await promptTexts(chat)).toContain("Kept");
  await vi.waitFor(() => expect(seen).toEqual(["chat.created", "message.added"]), 10_000);
});

test("a write whose outcome stays unknown says so, and its retry does not double it", async () => {
  const relay = await testRelay(await testDatabase());
  const chat = await (await testEngine({ log: relay.url })).chats.create();
  const send = () => chat.addMessage({ text: "Once." }, { idempotencyKey: "k" });
  relay.loseNextAnswer(() => relay.setAway(true));
  await expect(send()).rejects.toMatchObject({
    code: "storage_unavailable",
    message: expect.stringContaining("may or may not"),
  });
  relay.setAway(false);
  await send();
  expect(await texts(chat)).toEqual(["Once."]);
});

test("no failure prints the credentials in the URL", async () => {
  const relay = await testRelay(await testDatabase());
  const { host, pathname } = new URL(relay.url);
  const dataDir = await temporaryDir();
  const failures = async (urls: string[]) => {
    for (const log of urls) {
      const error = await openEngine({ dataDir, log }).catch((error: unknown) => error);
      expect(error).toMatchObject({ name: "LorelogError" });
      expect(inspect(error, { depth: 9 })).not.toMatch(/SECRET/);
    }
    const { code, stdout, stderr } = await lorelog(dataDir, ["doctor"], { env: { LORELOG_LOG: urls[0] as string } });
    expect([code, stdout + stderr]).toEqual([1, expect.not.stringContaining("SECRET")]);
  };
  const refused = [
    `postgres://SECRETNAME:SECRET@${host}${pathname}`,
    `postgres://${host}${pathname}?user=SECRETNAME&password=SECRET`,
  ];
  await failures([
    ...refused,
    `mysql://me:SECRET@${host}/db`,
    `postgres://me:1/SECRET@${host}/db`,
    `postgres://me:SECRET#@${host}/db`,
  ]);
  relay.setAway(true);
  await failures(refused);
});

test("a node's directory is not taken for an empty store when the URL is forgotten", async () => {
  const dataDir = await temporaryDir();
  await testEngine({ log: await testDatabase(), dataDir });
  await expect(openEngine({ dataDir })).rejects.toThrow("whose log is in PostgreSQL");
});
