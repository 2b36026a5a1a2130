import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { texts } from "../support/engine.js";
import { assistant, standInHost, user } from "./stand-in-host.js";
import { counter, presetOf, shouting } from "./story.js";

const counting = presetOf([["main", counter]]);

test.each([true, false])("turns are logged once and replay exactly (slot: %s)", async (slot) => {
  const host = await standInHost(counting, { slot });
  await host.say("one");
  await (await host.begin("two")).end([user("two"), assistant("Looking."), { role: "toolResult" }, assistant("Done.")]);
  expect((await host.say("one")).prependSystemContext).toBe("TURN 3");
  const chat = await host.chat();
  expect(await texts(chat)).toEqual(["one", "An apple.", "two", "Looking.", "Done.", "one", "An apple."]);
  expect((await chat.replay.explain("last")).turn.approximate).toBeUndefined();
  expect((await chat.replay.timeline()).map(({ type }) => type)).not.toContain("chat.bound");
});

test("a commit that is sent again adds nothing, even during the next turn", async () => {
  const host = await standInHost(counting);
  const first = await host.say("one");
  await host.begin("two");
  expect(await first.commit(host.history)).toEqual({ status: "duplicate" });
  expect(await texts(await host.chat())).toEqual(["one", "An apple.", "two"]);
});

test("a turn that is retried, or never accepted, leaves no writes", async () => {
  const host = await standInHost(counting);
  await host.say("one");
  await host.begin("lost");
  await host.begin("two");
  expect((await host.say("two")).prependSystemContext).toBe("TURN 2");
  expect(await texts(await host.chat())).toEqual(["one", "An apple.", "two", "An apple."]);
});

test("a message that the host stores without its envelope is not logged again", async () => {
  const host = await standInHost(counting);
  await (await host.begin("From Tom: one")).end([user("one"), assistant("Yes.")]);
  await host.say("two");
  expect(await texts(await host.chat())).toEqual(["one", "Yes.", "two", "An apple."]);
});

test("compaction keeps the store, and a rewind takes writes back", async () => {
  const host = await standInHost(counting);
  for (const text of ["go", "on", "go"]) await host.say(text);
  host.history.splice(0, 4, { role: "compactionSummary", summary: "They went." });
  expect(await host.say("four")).toMatchObject({
    prependSystemContext: "TURN 4",
    sent: ["compactionSummary: ", "user: go", "assistant: An apple."],
  });
  host.history.splice(-2);
  expect((await host.say("again")).prependSystemContext).toBe("TURN 4");
  expect(await host.contextEngine().compact({})).toBe("compacted by the host");
});

test("the session's stack comes before the agent's and the default, and each session has its own store", async () => {
  const host = await standInHost(counting);
  await host.engine.presets.import(shouting, { id: "other" });
  await host.engine.stacks.use("other--default", { agent: "second" });
  await host.engine.stacks.use("story--default", { session: "agent:second:b" });
  const sessions = [["agent:main:a"], ["agent:second:a"], ["agent:second:b"], ["agent:main:a", "after /new"]];
  const tops = [];
  for (const [key, id] of sessions) tops.push((await host.session(key, id).say("hello")).prependSystemContext);
  expect(tops).toEqual(["TURN 1", "OTHER Mira", "TURN 1", "TURN 1"]);
});

test("with no selection the request is untouched, and nothing is logged", async () => {
  const host = await standInHost(undefined);
  await host.say("one");
  const turn = await host.say("two");
  expect([turn.messages, turn.prependSystemContext]).toEqual([host.history.slice(0, 2), undefined]);
  expect([await host.engine.chats.list(), host.log]).toEqual([[], []]);
});

test("a turn without a stack does not complete an earlier, failed one", async () => {
  const host = await standInHost(counting);
  await host.begin("lost");
  await host.engine.stacks.clear();
  await host.say("plain");
  expect(await (await host.chat()).store.get("turn")).toBeUndefined();
});

test("a stack that only old sessions used can be deleted", async () => {
  const host = await standInHost(counting);
  await host.say("one");
  await host.engine.presets.import(shouting, { id: "other" });
  await host.engine.stacks.use("other--default");
  await host.engine.presets.delete("story");
  expect((await host.say("two")).prependSystemContext).toBe("OTHER Mira");
});

test("a post-gen macro changes what is delivered, and later history", async () => {
  const host = await standInHost(shouting);
  await host.say("one");
  const deliver = (text: string) =>
    host.hooks.reply_payload_sending({ payload: { text } }, { sessionKey: "agent:main:a" });
  expect(await deliver("An apple.")).toEqual({ payload: { text: "An apple!" } });
  expect(await deliver("A notice.")).toBeUndefined();
  expect((await host.say("two")).sent).toEqual(["user: one", "assistant: An apple!"]);
});

test("after a failure the turn goes on, the cause is logged, and the next turn catches up", async () => {
  const host = await standInHost(counting);
  await host.say("one");
  const soul = join(host.workspaceDir, "SOUL.md");
  await rm(soul);
  await mkdir(soul);
  const turn = await host.say("two");
  expect([turn.messages, turn.prependSystemContext]).toEqual([host.history.slice(0, 2), undefined]);
  expect(host.log).toEqual([expect.stringMatching(/could not build the prompt.*EISDIR/)]);
  await rm(soul, { recursive: true });
  expect((await host.say("three")).prependSystemContext).toBe("TURN 2");
  expect(await texts(await host.chat())).toEqual(["one", "An apple.", "two", "An apple.", "three", "An apple."]);
});
