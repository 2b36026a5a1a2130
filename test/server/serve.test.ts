import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test, vi } from "vitest";
import type { CreatedToken, Token } from "../../src/index.js";
import { cliPath, lorelog, lorelogJson } from "../support/cli.js";
import { temporaryDir } from "../support/engine.js";
import { openAiServer } from "../support/model-servers.js";
import { Client, testServer } from "../support/server.js";

test("tokens are created, listed without their secrets, and revoked", async () => {
  const dataDir = await temporaryDir();
  const { stdout } = await lorelog(dataDir, ["tokens", "create", "--owner", "user:7", "--label", "phone"]);
  expect(stdout).toMatch(/^lorelog_\S+\n$/);
  await lorelog(dataDir, ["tokens", "revoke", "phone"]);
  const fields = { id: expect.any(String), createdAt: expect.any(Number), revokedAt: expect.any(Number) };
  expect(await lorelogJson<Token[]>(dataDir, ["tokens", "list"])).toEqual([
    { ...fields, owner: "user:7", label: "phone" },
  ]);
  expect((await lorelog(dataDir, ["tokens", "create"])).stderr).toContain("--administrator");
});

test("a server that cannot start says why in one line", async () => {
  const dataDir = await temporaryDir();
  const { port } = new URL((await testServer()).url);
  for (const [args, cause] of [
    [["--host", "192.0.2.1"], "lorelog tokens create"],
    [["--port", port], "Choose another host or port"],
  ] as const) {
    const { code, stderr } = await lorelog(dataDir, ["serve", ...args]);
    expect([code, stderr.trim().split("\n")]).toEqual([1, [expect.stringContaining(cause)]]);
  }
});

test("on SIGTERM, a reply that is under way is finished before the process ends", async () => {
  const dataDir = await temporaryDir();
  const { secret } = await lorelogJson<CreatedToken>(dataDir, ["tokens", "create", "--administrator"]);
  const provider = await openAiServer(async () => {
    child.kill("SIGTERM");
    await vi.waitFor(() => expect(log).toContain('"msg":"stopping"'), { timeout: 20_000 });
    return "Last words.";
  });
  const env = { LORELOG_DATA_DIR: dataDir, LORELOG_MODEL: "test-model", LORELOG_BASE_URL: provider.url };
  const child = spawn(process.execPath, [cliPath, "--json", "serve", "--port", "0"], { env });
  onTestFinished(() => void child.kill("SIGKILL"));
  const exit = once(child, "close");
  let log = "";
  child.stderr.on("data", (text) => {
    log += text;
  });

  const { url } = JSON.parse(String(await once(child.stdout, "data")));
  const client = new Client(url, { authorization: `Bearer ${secret}` });
  await client.post("/v1/chats", { id: "c" });
  await client.post("/v1/chats/c/messages", { text: "Hello" });
  expect((await client.post("/v1/chats/c/generations")).body.text).toBe("Last words.");
  expect(await exit).toEqual([0, null]);
  expect(log).toContain('"route":"/v1/chats/:chat/generations","status":200');
});
