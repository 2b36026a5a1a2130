import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { type Engine, openEngine } from "../../../src/index.js";
import { bookFile } from "../../support/engine.js";
import { shouting, story } from "../story.js";
import { linkedCopy } from "./install.js";
import { type Installation, newInstallation } from "./installation.js";
import type { Sent } from "./model.js";

// The tests are the steps of one user's day, and run in order.
let host: Installation;
let engine: Engine;
const session = "agent:main:story";
const soon = { timeout: 60_000, interval: 250 };

/** Without the host's own stamps and notes. */
const transcript = (sent: Sent[]) =>
  sent.slice(1).map(({ role, text }) => `${role}: ${text.replace(/^\[.*? UTC\] /, "").replace(/\n+Runtime: .*/, "")}`);

async function logged(key: string): Promise<string[]> {
  return (await (await engine.chats.find(key)).messages()).map(({ text }) => text);
}

beforeAll(async () => {
  host = await newInstallation();
  await host.run("plugins", "install", "--link", linkedCopy, "--force", "--accept-capabilities");
  engine = await openEngine({ dataDir: host.dataDir });
  await engine.presets.import(story, { id: "story" });
  await engine.presets.import(shouting, { id: "shouting" });
  await engine.lorebooks.import(bookFile({ key: ["dragon"], content: "LORE" }), { name: "Bestiary" });
  await engine.stacks.use("story--default");
  await engine.stacks.use("shouting--default", { agent: "second" });
  await host.configure(({ entries }) => {
    entries.lorelog = { enabled: true, hooks: { allowConversationAccess: true }, config: { lorebooks: ["Bestiary"] } };
  });
  await host.start();
});

afterAll(async () => {
  await engine?.close();
  await host?.remove();
});

test("each prompt reaches its place, rules rewrite the history, and a macro counts the turns", async () => {
  expect((await host.say(session, "one apple")).at(-1)?.text).toContain("TURN 1");
  const sent = await host.say(session, "two, and a dragon");
  expect(sent[0]).toEqual({ role: "system", text: expect.stringContaining("TOP Mira meets Tom") });
  expect(transcript(sent)).toEqual([
    "user: LORE",
    "user: BEFORE",
    "assistant: PRIMER",
    "user: one pear",
    "user: DEPTH 2",
    "assistant: An pear.",
    "user: DEPTH 1",
    "user: two, and a dragon\n\nDEPTH 0\n\nTURN 2\n\nCLOSING",
  ]);
  expect(JSON.stringify(sent).split("Dry as salt.")).toHaveLength(2);
});

test("an insertion does not part a tool call from its result", async () => {
  await host.say(session, "use a TOOL");
  expect(transcript(await host.say(session, "four")).slice(-6)).toEqual([
    "assistant: Looking.",
    expect.stringMatching(/^tool: /),
    "user: DEPTH 2",
    "assistant: An pear.",
    "user: DEPTH 1",
    "user: four\n\nDEPTH 0\n\nTURN 4\n\nCLOSING",
  ]);
});

test("each turn is in the log once, and replays to the same prompt", async () => {
  const said = ["one apple", "An apple.", "two, and a dragon", "An apple.", "use a TOOL", "Looking.", "An apple."];
  await vi.waitFor(async () => expect(await logged(session)).toEqual([...said, "four", "An apple."]), soon);
  const chat = await engine.chats.find(session);
  expect(await chat.store.get("turn")).toBe(4);
  const { turn } = await chat.replay.explain("last");
  expect([turn.status, turn.approximate]).toEqual(["completed", undefined]);
});

test("an agent has its own stack and workspace, and a session's stack comes first", async () => {
  expect((await host.say("agent:second:a", "hello"))[0]?.text).toContain("OTHER Otto");
  expect(transcript(await host.say("agent:second:a", "again"))).toContain("assistant: An apple!");
  await engine.stacks.use("story--default", { session: "agent:second:b" });
  expect((await host.say("agent:second:b", "hello"))[0]?.text).toContain("TOP Otto meets User");
});

test("a post-gen macro changes the payload that the host delivers, though not the web chat's stream", async () => {
  expect(await host.chat("agent:second:web", "hello")).toContain("An apple.");
  await vi.waitFor(() => expect(host.log()).toContain("delivering: An apple!"), soon);
});

test("the host still compacts, and the store outlives it", async () => {
  const key = "agent:main:long";
  for (const text of ["oldest words", "newer words"]) await host.say(key, text);
  await host.run("sessions", "compact", key);
  const sent = transcript(await host.say(key, "three"));
  expect(sent).not.toContain("user: oldest words");
  expect(sent.at(-1)).toContain("TURN 3");
});

test("an edit by the command line shows in the running gateway's next request", async () => {
  const { stdout } = await host.run(
    "sillyclaw",
    "layers",
    "fragments",
    "set-content",
    "story",
    "before",
    "--text",
    "EDITED",
  );
  expect(JSON.parse(stdout)).toMatchObject({ ok: true, affectedStackIds: ["story--default"] });
  expect(transcript(await host.say(session, "five"))).toContain("user: EDITED");
});

test("without the slot the hook's prompts are sent, the counter goes on, and the log says so", async () => {
  await host.stop();
  await host.configure((plugins) => {
    plugins.slots = { memory: "none", contextEngine: "legacy" };
  });
  await host.start();
  const sent = await host.say(session, "six");
  expect(sent[0]?.text).toContain("TOP Mira meets Tom");
  expect(transcript(sent).slice(0, 2)).toEqual(["user: one apple", "assistant: An apple."]);
  expect(transcript(sent).at(-1)).toBe("user: six\n\nTURN 6");
  expect(transcript(await host.say(session, "seven")).at(-1)).toBe("user: seven\n\nTURN 7");
  await vi.waitFor(
    async () => expect((await logged(session)).slice(11)).toEqual(["six", "An apple.", "seven", "An apple."]),
    soon,
  );
  expect(host.log()).toContain("Hook-only mode");
});
