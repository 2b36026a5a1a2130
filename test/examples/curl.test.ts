import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { scriptedModel } from "../../src/index.js";
import { testEngine } from "../support/engine.js";
import { testServer } from "../support/server.js";

test("the curl walk-through does what its comments say", async () => {
  const engine = await testEngine({ model: scriptedModel(["First", "Second", "Third"]) });
  const { secret } = await engine.tokens.create({ owner: "walker" });
  const { url } = await testServer({ engine });
  const env = { PATH: process.env.PATH, LORELOG_TOKEN: secret };
  const { stdout } = await promisify(execFile)("sh", ["examples/curl.sh", url], { env });

  const [chat, another] = await engine.chats.list();
  const { messages, store } = await (await engine.chats.get(chat?.id ?? "")).at();
  expect(messages.map(({ text }) => text)).toEqual(["Mind the stairs, Tom.", "Is the lamp still lit?", "First"]);
  expect([messages[2]?.swipes.length, store, another]).toEqual([2, { oil: 3 }, undefined]);
  expect(stdout).toContain("event: delta");
  expect(stdout).toMatch(/snapshot.*\n.*Is the lamp lit\?/);
  expect(stdout).toContain('"content":"Third"');
});
