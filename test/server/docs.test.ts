import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { scriptedModel } from "../../src/index.js";
import { testEngine, texts } from "../support/engine.js";
import { testServer } from "../support/server.js";

test("the code in docs/service.md runs", async () => {
  const { url, engine } = await testServer({ engine: await testEngine({ model: scriptedModel(["Aye."]) }) });
  const page = (await readFile("docs/service.md", "utf8")).replaceAll("http://127.0.0.1:8787", url);
  const [shell = "", script = "", ...others] = [...page.matchAll(/^```\w+\n(.*?)^```/gms)].map(([, code]) => code);
  const run = async (file: string, ...args: string[]) =>
    (await promisify(execFile)(file, args, { env: { PATH: process.env.PATH } })).stdout;

  expect(await run("sh", "-ec", shell)).toContain("event: reply");
  expect(await run(process.execPath, "--input-type=module", "--eval", script)).toBe("Aye.\n");
  expect((await texts(await engine.chats.get("demo"))).slice(-2)).toEqual(["Is the lamp lit?", "Aye."]);
  expect((await texts(await engine.chats.get("evening"))).slice(-2)).toEqual(["Good evening.", "Aye."]);
  expect(others).toEqual([]);
});
