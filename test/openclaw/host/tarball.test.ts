import { afterAll, beforeAll, expect, test } from "vitest";
import { lorelogJson } from "../../support/cli.js";
import { story } from "../story.js";
import { tarball } from "./install.js";
import { type Installation, newInstallation } from "./installation.js";

let host: Installation;

beforeAll(async () => {
  host = await newInstallation();
  await host.run("plugins", "install", `npm-pack:${tarball}`, "--force", "--accept-capabilities");
});

afterAll(() => host?.remove());

test("after an install, doctor finds the slot and the sandbox, and asks for the permission", async () => {
  const { stdout, code } = await host.run("lorelog", "doctor", "--json").catch((failure) => failure);
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ check: "sandbox", status: "ok" }),
      expect.objectContaining({ check: "context engine", status: "ok" }),
      { check: "prompt hook", status: "failed", detail: expect.stringContaining("hooks.allowConversationAccess true") },
    ]),
  );
});

test("a turn without a gateway gets the stack, and is logged", async () => {
  await host.configure(({ entries }) => {
    entries.lorelog = { enabled: true, hooks: { allowConversationAccess: true } };
  });
  await lorelogJson(host.dataDir, ["import", await host.write("story.json", story), "--id", "story"]);
  await lorelogJson(host.dataDir, ["stacks", "use", "story--default"]);
  const { stderr } = await host.run("agent", "--local", "--session-key", "agent:main:local", "--message", "hello");
  expect(stderr).not.toMatch(/degraded to "legacy"|lorelog: could not/);
  const texts = host.requests[0]?.map(({ text }) => text);
  expect(texts).toEqual(expect.arrayContaining(["PRIMER", "DEPTH 1", expect.stringContaining("TURN 1")]));
  expect(await lorelogJson(host.dataDir, ["store", "agent:main:local"])).toEqual({ turn: 1 });
});
