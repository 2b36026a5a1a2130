import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { pause } from "../../src/domain/time-slice.js";
import type { Chat, Engine } from "../../src/index.js";
import { chatWithPrompt, reply, testEngine } from "../support/engine.js";

type LongRead = (chat: Chat, engine: Engine) => Promise<unknown>;

const longReads: Record<string, LongRead> = {
  verify: (chat) => chat.replay.verify(),
  whatIf: async (chat) => chat.replay.whatIf({ preset: (await chat.info()).preset ?? "" }),
  bundle: (chat) => chat.replay.bundle(),
  timeline: (chat) => chat.replay.timeline(),
  variables: (chat) => chat.replay.variables(),
  forks: (chat) => chat.replay.forks(),
  "listing chats": (_, engine) => engine.chats.list(),
  "making a draft": (_, engine) => engine.chats.draft({ messages: [{ text: "Hello" }] }),
  "the feed": (_, engine) => engine.as("a stranger").events()[Symbol.asyncIterator]().next(),
  "a chat's events": (chat) => chat.events()[Symbol.asyncIterator]().next(),
  activity: (_, engine) => engine.activity(),
  "searching every chat": (_, engine) => engine.chats.findMessages("aye"),
  usage: (_, engine) => engine.usage(),
  "search stats": (_, engine) => engine.searchTools.stats(),
};

let now = 1e9;

/** A short chat, on a clock by which every step takes a second. */
async function slowChat(read: LongRead) {
  const engine = await testEngine();
  const chat = await chatWithPrompt("{{incvar::n}}", { view: engine });
  for (let n = 0; n < 2; n++) await reply(chat);
  await chat.generate();
  // Loading a module lets the event loop turn by itself.
  await read(chat, engine);
  await nextTurn();

  const clock = vi.spyOn(performance, "now").mockImplementation(() => (now += 1000));
  onTestFinished(() => clock.mockRestore());
  return { engine, chat };
}

test.each(Object.entries(longReads))("%s lets other work run", async (_, read) => {
  const { engine, chat } = await slowChat(read);
  const other = vi.fn();
  setImmediate(other);
  // This starts a slice, which is then spent by the read's first pause.
  await pause();
  await read(chat, engine);
  expect(other).toHaveBeenCalled();
});

test("closing the engine ends a long read", async () => {
  const { engine, chat } = await slowChat((chat) => chat.replay.verify());
  setImmediate(() => engine.close());
  await expect(chat.replay.verify()).rejects.toMatchObject({ code: "engine_closed" });
});
