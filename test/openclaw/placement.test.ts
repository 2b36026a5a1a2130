import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bookFile } from "../support/engine.js";
import { assistant, standInHost, user } from "./stand-in-host.js";
import { atDepth, marker, presetOf, rules, story } from "./story.js";

test("the engine and the hook share one build, and keep its order", async () => {
  const host = await standInHost(story);
  await host.say("one apple");
  const turn = await host.say("two");
  expect(turn.prependSystemContext).toBe("TOP Mira meets Tom");
  expect(turn.sent).toEqual([
    "custom: BEFORE",
    "assistant: PRIMER",
    "user: one pear",
    "custom: DEPTH 2",
    "assistant: An pear.",
    "custom: DEPTH 1",
  ]);
  expect(turn.appendContext).toBe("DEPTH 0\n\nTURN 2\n\nCLOSING");
  expect(host.log).toEqual([expect.stringContaining('"prefill" is not sent')]);
});

test("without the slot only the hook's prompts are sent, and the log says so once", async () => {
  const host = await standInHost(story, { slot: false });
  await host.say("one apple");
  expect(await host.say("two")).toMatchObject({
    prependSystemContext: "TOP Mira meets Tom",
    appendContext: "TURN 2",
    sent: ["user: one apple", "assistant: An apple."],
  });
  expect(host.log).toEqual([expect.stringMatching(/Hook-only mode.*plugins\.slots\.contextEngine lorelog$/)]);
});

test("without the permission the engine carries the hook's text", async () => {
  const host = await standInHost(story, { permission: false });
  const { sent } = await host.say("one");
  expect([sent[0], ...sent.slice(-3)]).toEqual([
    "custom: TOP Mira meets Tom",
    "custom: DEPTH 0",
    "custom: TURN 1",
    "custom: CLOSING",
  ]);
  expect(host.log[0]).toContain("allowConversationAccess true");
});

test.each([1, 2, 3, 4, 5])("an insertion at depth %i parts no tool call from its result", async (depth) => {
  const host = await standInHost(presetOf([["deep", "DEEP", atDepth(depth)]]));
  const call = assistant("Looking.", { type: "toolCall", id: "c" });
  const result = { role: "toolResult", toolCallId: "c", content: "noon" };
  host.history.push(user("time?"), call, user("hurry"), result, assistant("Noon."));
  const { messages, sent } = await host.say("thanks");
  expect(sent.indexOf("custom: DEEP")).toBe([5, 4, 1, 1, 0][depth - 1]);
  expect(messages.filter(({ role }) => role !== "custom")).toEqual(host.history.slice(0, 5));
});

test("a rule changes only text, and a message that it empties keeps its tool call", async () => {
  const host = await standInHost(presetOf([["main", "TOP"]], rules(["/secret ?/g", "", [1, 2]])));
  const [image, call] = [{ type: "image" }, { type: "toolCall", id: "c" }];
  const result = { role: "toolResult", toolCallId: "c", content: "secret" };
  const untouched = assistant("two spaces  \r\nstay");
  host.history.push(
    { role: "user", content: [image, { type: "text", text: "secret map" }] },
    assistant("secret", call),
    result,
    user("secret"),
    untouched,
  );
  expect((await host.say("secret")).messages).toEqual([
    { role: "user", content: [image, { type: "text", text: "map" }] },
    { role: "assistant", content: [call] },
    result,
    untouched,
  ]);
});

test("a prompt that begins with a card field or a message keeps its own place", async () => {
  const host = await standInHost(
    presetOf([
      ["main", "{{personality}} TOP"],
      ["chatHistory", marker],
      ["echo", "{{lastUserMessage}} again"],
    ]),
    { slot: false },
  );
  expect(await host.say("one")).toMatchObject({ prependSystemContext: "Dry as salt. TOP", appendContext: "one again" });
});

test("history beyond the budget is left for the host to compact", async () => {
  const host = await standInHost(presetOf([["main", "TOP"]]));
  host.history.push(user("word ".repeat(500)), assistant("Yes."));
  expect((await host.begin("two", 100)).messages).toEqual(host.history);
});

test("an agent's lorebooks are scanned with the current message", async () => {
  const host = await standInHost(story, { config: { lorebooks: ["Lost"], lorebooksByAgent: { main: ["Bestiary"] } } });
  await host.engine.lorebooks.import(bookFile({ key: ["dragon"], content: "LORE" }), { name: "Bestiary" });
  expect((await host.say("a dragon")).sent[0]).toBe("custom: LORE");
  expect((await host.session("agent:other:a").say("a dragon")).sent).not.toContain("custom: LORE");
  expect(host.log[0]).toContain('no lorebook "Lost"');
});

test("the token estimate counts tool results", async () => {
  const host = await standInHost(presetOf([["main", "one two three"]]));
  host.history.push({ role: "toolResult", content: " word".repeat(1000) });
  expect((await host.say("hello")).estimatedTokens).toBe(1003);
});

test.each([
  ["\uFEFF- **Name:** Ada\r\n- Vibe: calm", "Ada"],
  ["- **Name:**\n  Ada\n- **Vibe:** calm", "Ada"],
  ["- **Name:**\n  _(pick something you like)_", "main"],
  ["- Name:\n- Vibe: calm", "main"],
])("the name in %j is %s from the next turn on", async (identity, name) => {
  const host = await standInHost(presetOf([["main", "{{char}}"]]));
  await host.say("one");
  await writeFile(join(host.workspaceDir, "IDENTITY.md"), identity);
  expect((await host.say("two")).prependSystemContext).toBe(name);
});

test("a workspace file's macros stay text", async () => {
  const host = await standInHost(presetOf([["main", "{{personality}}"]]));
  await writeFile(join(host.workspaceDir, "SOUL.md"), "<% 1 + 1 %>");
  expect((await host.say("one")).prependSystemContext).toBe("<% 1 + 1 %>");
});
