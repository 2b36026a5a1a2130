import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { cliPath } from "../../support/cli.js";
import { temporaryDir, testEngine, texts } from "../../support/engine.js";

test("the commands of the operations page work, in its order", async () => {
  const page = await readFile(new URL("../../../docs/operations.md", import.meta.url), "utf8");
  const cwd = await temporaryDir();
  const engine = await testEngine({ dataDir: join(cwd, "data") });
  await (await engine.chats.create({ id: "demo" })).addMessage({ text: "Hello" });
  await engine.close();
  for (const [, words = ""] of page.matchAll(/^lorelog (.*)$/gm)) {
    await promisify(execFile)(process.execPath, [cliPath, ...words.split(" ")], { cwd, env: {} });
  }
  expect(await (await testEngine({ dataDir: join(cwd, "data") })).chats.list()).toEqual([]);
  for (const name of ["restored", "elsewhere"]) {
    expect(await texts(await (await testEngine({ dataDir: join(cwd, name) })).chats.get("demo"))).toEqual(["Hello"]);
  }
});
