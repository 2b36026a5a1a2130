import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openEngine } from "../../src/index.js";
import { lorelog } from "../support/cli.js";
import { temporaryDir } from "../support/engine.js";

test.each([
  [{ conections: {} }, 'There is no engine option "conections". Did you mean "connections"?'],
  [{ apiKey: "secret" }, 'There is no engine option "apiKey". Use dataDir, log, connections,'],
  [{ clock: 5 }, "options.clock: expected a function."],
])("%o is refused before anything is made", async (options, message) => {
  const dataDir = join(await temporaryDir(), "data");
  await expect(openEngine({ dataDir, ...(options as object) })).rejects.toMatchObject({
    code: "invalid_argument",
    message: expect.stringContaining(message),
  });
  expect(existsSync(dataDir)).toBe(false);
});

test("a misspelt key of config.json is named", async () => {
  const dataDir = await temporaryDir();
  await writeFile(join(dataDir, "config.json"), '{ "sandbx": {} }');
  const { code, stderr } = await lorelog(dataDir, ["chats", "list"]);
  expect([code, stderr]).toEqual([1, expect.stringContaining('"sandbx". Did you mean "sandbox"?')]);
});
