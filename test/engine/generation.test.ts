import { describe, expect, test } from "vitest";
import type { Chat, GenerationType } from "../../src/index.js";
import { cardFile, chatWithPrompt, promptTexts, reply, temporaryDir, testEngine, texts } from "../support/engine.js";

const counting = `<% void TAI.store.chat.set("turn", (TAI.store.chat.get("turn") ?? 0) + 1) %>Turn {{incvar::seen}}.`;
const types: GenerationType[] = ["normal", "regenerate", "swipe", "continue", "impersonate", "quiet"];

async function answered(prompt = "Be Mira.", options: Parameters<typeof chatWithPrompt>[1] = {}): Promise<Chat> {
  const chat = await chatWithPrompt(prompt, options);
  await chat.addMessage({ id: "hello", text: "Hello" });
  await (await chat.beginGeneration()).complete({ text: "First.", messageId: "first" });
  return chat;
}

async function swipes(chat: Chat): Promise<string[][]> {
  return (await chat.messages()).map((message) => message.swipes.map(({ text }) => text));
}

async function counts(chat: Chat): Promise<number[]> {
  return [Number(await chat.store.get("turn")), Number(await chat.store.get("seen"))];
}

describe("each type of generation", () => {
  test.each([
    ["normal", true, [["Hello"], ["First."], ["Second."]]],
    ["regenerate", false, [["Hello"], ["Second."]]],
    ["swipe", false, [["Hello"], ["First.", "Second."]]],
    ["continue", true, [["Hello"], ["First. Second."]]],
    ["impersonate", true, [["Hello"], ["First."]]],
    ["quiet", true, [["Hello"], ["First."]]],
  ] as const)("%s puts its reply in its place", async (type, seesLastReply, after) => {
    const chat = await answered();
    const turn = await chat.beginGeneration({ type });
    expect(turn.prompt.messages.some(({ content }) => content === "First.")).toBe(seesLastReply);
    expect(await swipes(chat)).toEqual([["Hello"], ["First."]]);
    const done = await turn.complete({ text: "Second." });
    expect(done.text.trim()).toBe("Second.");
    expect(done.message === undefined).toBe(type === "quiet" || type === "impersonate");
    expect(await swipes(chat)).toEqual(after);
    expect(await turn.state()).toMatchObject({ type, status: "completed", reply: done });
    expect(await turn.complete({ text: "Second." })).toEqual(done);
    await expect(turn.complete({ text: "Third." })).rejects.toMatchObject({ code: "generation_ended" });
    await expect(turn.cancel()).rejects.toMatchObject({ code: "generation_ended" });
    expect(await swipes(chat)).toEqual(after);
  });

  test.each(["timeline", "flat"] as const)("leaves nothing when it fails or is cancelled (%s)", async (storeMode) => {
    const view = await testEngine();
    const chat = await answered(`${counting}{{incglobalvar::all}}`, { view, settings: { storeMode } });
    for (const type of types) {
      const failed = await chat.beginGeneration({ type });
      await failed.fail(new Error("No credit"));
      const cancelled = await chat.beginGeneration({ type });
      await cancelled.cancel();
      await cancelled.cancel();
      expect(await failed.state()).toMatchObject({ status: "failed", reason: "No credit" });
      expect(await cancelled.state()).toMatchObject({ status: "cancelled" });
      await expect(failed.complete({ text: "Late" })).rejects.toThrow(/already failed \(No credit\)/);
    }
    expect(await swipes(chat)).toEqual([["Hello"], ["First."]]);
    expect(await counts(chat)).toEqual([1, 1]);
    expect(await promptTexts(chat)).toContain("Turn 2.2");
  });

  test("a quiet generation ends its prompt with its instruction", async () => {
    const turn = await (await answered()).beginGeneration({ type: "quiet", quietPrompt: "Summarise." });
    expect(turn.prompt.messages.at(-1)).toEqual({ role: "system", content: "Summarise." });
  });

  test("after a user's message there is nothing to swipe, and a regenerate answers it", async () => {
    const chat = await answered();
    await chat.addMessage({ text: "And?" });
    await expect(chat.beginGeneration({ type: "swipe" })).rejects.toMatchObject({ code: "no_reply" });
    await reply(chat, "regenerate");
    expect(await texts(chat)).toEqual(["Hello", "First.", "And?", "Aye."]);
  });
});

describe("the store follows the timeline", () => {
  test.each([
    ["normal", 2],
    ["regenerate", 1],
    ["swipe", 1],
    ["continue", 2],
    ["impersonate", 1],
    ["quiet", 1],
  ] as const)("after %s the turn count is %i, and 2 in flat mode", async (type, count) => {
    const view = await testEngine();
    const chat = await answered(counting, { view });
    const flat = await answered(counting, { view, settings: { storeMode: "flat" } });
    const turn = await chat.beginGeneration({ type });
    expect(await counts(chat)).toEqual([1, 1]);
    await turn.complete({ text: "Second." });
    await reply(flat, type);
    expect(await counts(chat)).toEqual([count, count]);
    expect(await counts(flat)).toEqual([2, 2]);
  });

  test.each([
    ["timeline", [2, 1, 2, undefined]],
    ["flat", [2, 3, 3, 3]],
  ] as const)("continuing, swiping, going back and deleting (%s)", async (storeMode, expected) => {
    const chat = await answered(counting, { settings: { storeMode } });
    const seen = [];
    for (const step of [
      () => reply(chat, "continue"),
      () => reply(chat, "swipe"),
      () => chat.selectSwipe("first", 0),
      () => chat.deleteMessage("first"),
    ]) {
      await step();
      seen.push(await chat.store.get("turn"));
    }
    expect(seen).toEqual(expected);
  });

  test("a host's write stays, and a later reply's write is not worked out again", async () => {
    const chat = await answered(counting);
    const second = await reply(chat);
    await chat.deleteMessage("first");
    expect(await chat.store.get("turn")).toBe(2);
    await chat.store.set("turn", 10);
    await chat.deleteMessage(second.message?.id ?? "");
    expect(await chat.store.get("turn")).toBe(10);
  });

  test("a global variable is written on completion, and never taken back", async () => {
    const chat = await answered("{{incglobalvar::all}}");
    await reply(chat, "regenerate");
    await reply(chat, "quiet");
    expect((await promptTexts(chat))[0]).toBe("3");
  });
});

describe("reasoning", () => {
  test("a think span becomes a block that later prompts leave out", async () => {
    const chat = await answered();
    const { blocks, text } = await reply(chat, "normal", "<think>\nHe is tired.\n</think>\n\nSit down.");
    expect(blocks).toEqual([
      { type: "think", text: "He is tired." },
      { type: "text", text: "Sit down." },
    ]);
    expect(text).toBe("Sit down.");
    expect((await promptTexts(chat)).at(-1)).toBe("Sit down.");
  });

  test("a span that the length limit cut off is still reasoning", async () => {
    expect((await reply(await answered(), "normal", "<think>He is")).blocks).toEqual([
      { type: "think", text: "He is" },
    ]);
  });
});

describe("while a generation runs", () => {
  test.each([
    ["normal", ["Hello", "First.", "One", "Two", "Second."]],
    ["regenerate", ["Hello", "Second.", "One", "Two"]],
    ["swipe", ["Hello", "Second.", "One", "Two"]],
    ["continue", ["Hello", "First. Second.", "One", "Two"]],
  ] as const)("messages that arrive during %s are kept in order", async (type, expected) => {
    const chat = await answered();
    const turn = await chat.beginGeneration({ type });
    await Promise.all([chat.addMessage({ text: "One" }), chat.addMessage({ text: "Two" })]);
    await turn.complete({ text: "Second." });
    expect(await texts(chat)).toEqual(expected);
  });

  test.each(["regenerate", "swipe", "continue"] as const)("a %s outlives the deletion of its target", async (type) => {
    const chat = await answered();
    const turn = await chat.beginGeneration({ type });
    await chat.deleteMessage("first");
    await turn.complete({ text: "Second." });
    expect(await texts(chat)).toEqual(["Hello", "Second."]);
  });

  test("a message id that is taken leaves the generation open for another try", async () => {
    const turn = await (await answered()).beginGeneration();
    await expect(turn.complete({ text: "Hm", messageId: "hello" })).rejects.toMatchObject({ code: "id_conflict" });
    expect((await turn.complete({ text: "Hm", messageId: "second" })).message?.id).toBe("second");
  });

  test("a fork is free", async () => {
    const chat = await answered();
    await chat.beginGeneration();
    expect((await reply(await chat.fork())).text).toBe("Aye.");
  });
});

describe("the lock", () => {
  test("of two engines that begin at once, one gets it", async () => {
    const dataDir = await temporaryDir();
    const chat = await answered("Be Mira.", { view: await testEngine({ dataDir }) });
    const same = await (await testEngine({ dataDir })).chats.get(chat.id);
    const begin = (each: Chat) =>
      each.beginGeneration().then(
        () => "begun",
        ({ code }) => code,
      );
    expect((await Promise.all([chat, same].map(begin))).sort()).toEqual(["begun", "generation_in_progress"]);
  });

  test("it expires, and the next generation then ends the old one", async () => {
    let now = 1_000_000;
    const chat = await answered("{{incvar::seen}}", { view: await testEngine({ clock: () => now }) });
    const old = await chat.beginGeneration({ timeoutMs: 1000 });
    now += 999;
    await expect(chat.beginGeneration()).rejects.toMatchObject({ code: "generation_in_progress" });
    now += 1;
    expect((await old.state()).status).toBe("expired");
    await reply(chat);
    expect((await old.state()).status).toBe("expired");
    await expect(old.complete({ text: "Late" })).rejects.toMatchObject({ code: "generation_ended" });
    expect(await texts(chat)).toEqual(["Hello", "First.", "Aye."]);
    expect(Number(await chat.store.get("seen"))).toBe(2);
  });

  test("a late reply is kept when no other generation has begun", async () => {
    let now = 1_000_000;
    const turn = await (await answered("Be Mira.", { view: await testEngine({ clock: () => now }) })).beginGeneration();
    now = turn.expiresAt + 1;
    expect((await turn.complete({ text: "Late" })).message?.text).toBe("Late");
  });

  test("another engine completes it, with the build's variables and writes", async () => {
    const dataDir = await temporaryDir();
    const first = await testEngine({ dataDir });
    const macros = `<% void TAI.vars.set("roll", 17) %><%% TAI.store.chat.set("roll", TAI.vars.get("roll")) %%>`;
    const chat = await chatWithPrompt(counting + macros, { view: first });
    const { id } = await chat.beginGeneration();
    await first.close();
    const reopened = await (await testEngine({ dataDir })).chats.get(chat.id);
    expect((await reopened.generation(id).complete({ text: "Aye." })).diagnostics).toEqual([]);
    expect((await reopened.at()).store).toMatchObject({ turn: 1, roll: 17 });
  });

  test("an unknown generation is an error", async () => {
    const chat = await answered();
    await expect(chat.generation("nope").state()).rejects.toMatchObject({ code: "generation_not_found" });
    await expect(chat.generation("x".repeat(5000)).cancel()).rejects.toMatchObject({ code: "limit_exceeded" });
  });
});

test("a flat store keeps what the greeting wrote when it is regenerated", async () => {
  const engine = await testEngine();
  const card = await engine.cards.import(cardFile({ first_mes: `<% void TAI.store.chat.set("hp", 10) %>Hello` }));
  const chat = await engine.chats.create({ card: card.id, settings: { storeMode: "flat" } });
  const before = await chat.store.all();
  await reply(chat, "regenerate");
  expect(before).toHaveProperty("hp");
  expect(await chat.store.all()).toEqual(before);
});
