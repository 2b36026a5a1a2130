import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import type { ChatSnapshot } from "../../src/index.js";
import { cliPath, lorelog } from "../support/cli.js";
import { cardFile, temporaryDir, testEngine, texts } from "../support/engine.js";
import { openAiServer, type ServedReply } from "../support/model-servers.js";

async function setUp(replies: ServedReply[]) {
  const dataDir = await temporaryDir();
  const card = join(dataDir, "mira.json");
  await writeFile(card, cardFile({ first_mes: "Welcome, {{user}}.", description: "Keeps the lamp." }));
  const server = await openAiServer(replies);
  const env = { LORELOG_MODEL: "test-model", LORELOG_BASE_URL: server.url };
  const start = ["chat", "inn", "--card", card, "--name", "Tom"];
  const stored = async () => texts(await (await testEngine({ dataDir })).chats.get("inn"));
  return { dataDir, server, env, start, stored };
}

test("a piped conversation runs every command, and goes on later", async () => {
  const { dataDir, env, start, stored } = await setUp(["One.", "Two.", "Three.", "Four.", "Five."]);
  const lines = ["Hello", "/swipe", "/swipe 1", "/continue", "Bye", "/undo", "/prompt", "//me\\", "waves", "/regen"];
  const { code, stdout } = await lorelog(dataDir, start, { env, stdin: `${lines.join("\r\n")}\r\n/edit Six.` });
  expect(code).toBe(0);
  expect(stdout).toContain("Mira: Welcome, Tom.\n\nTom: Hello\n\nMira: One.\n\nMira: Two. (swipe 2 of 2)\n\n");
  expect(stdout).toContain("Keeps the lamp.");
  expect(await stored()).toEqual(["Welcome, Tom.", "Hello", "One. Three.", "/me\nwaves", "Six."]);

  const later = await lorelog(dataDir, ["--json", "chat", "in"], { env, stdin: "Again\n/quit\nUnsaid\n" });
  const { messages }: ChatSnapshot = JSON.parse(later.stdout);
  expect(messages.slice(-2).map(({ text }) => text)).toEqual(["Again", "Two."]);
});

test("a failure is one line, the message is kept, and the model's control codes stay text", async () => {
  const { dataDir, env, start, stored } = await setUp([{ status: 400, message: "No\u001b[2J" }, "Aye\u001b[2J"]);
  const { code, stdout, stderr } = await lorelog(dataDir, start, { env, stdin: "/undo\n/dance\nHello\n/regen\n" });
  expect(code).toBe(1);
  expect(stderr).toMatch(/no message of yours.*\n.*no command \/dance.*\n.*answered 400.*\/regen asks again/);
  expect(stdout + stderr).not.toContain("\u001b");
  expect(await stored()).toEqual(["Welcome, Tom.", "Hello", "Aye\u001b[2J"]);
});

const hasScript = spawnSync("script", ["--version"], { encoding: "utf8" }).stdout?.includes("util-linux");

test.runIf(hasScript)("on a terminal, a paste is one message, Ctrl-C stops a reply, and /edit offers it", async () => {
  const { dataDir, server, env, start, stored } = await setUp([{ text: "Once upon\na time", breakOff: "hang" }]);
  const command = [process.execPath, cliPath, ...start].map((word) => `'${word}'`).join(" ");
  const terminal = spawn("script", ["-qec", `exec ${command}`, "/dev/null"], {
    env: { PATH: process.env.PATH, TERM: "xterm", NO_COLOR: "1", LORELOG_DATA_DIR: dataDir, ...env },
  });
  onTestFinished(() => void terminal.kill());
  let shown = "";
  terminal.stdout.on("data", (data) => (shown += data));
  const after = async (text: string, keys: string) => {
    await vi.waitFor(() => expect(shown).toContain(text), 30_000);
    shown = "";
    terminal.stdin.write(keys);
  };
  await after("Tom: ", "\u001b[200~Tell me\ra story\u001b[201~\r");
  await after("a time", "\u0003");
  await server.requests[0]?.closed;
  await after("Tom: ", "/edit\r");
  await after("Once upon↵a time", ", the end.\r");
  await after("Tom: ", "\u0004");
  expect(await once(terminal, "exit")).toEqual([0, null]);
  expect(await stored()).toEqual(["Welcome, Tom.", "Tell me\na story", "Once upon\na time, the end."]);
});
