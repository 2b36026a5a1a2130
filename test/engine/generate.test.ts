import { describe, expect, test, vi } from "vitest";
import { type Block, type Chat, type EngineOptions, type Model, scriptedModel } from "../../src/index.js";
import { chatWithPrompt, temporaryDir, testEngine, texts } from "../support/engine.js";

/** Says "Well", then waits for `release`. It ignores its signal, as a host's model might. */
function slowModel() {
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  const signals: (AbortSignal | undefined)[] = [];
  const model: Model = {
    async *stream({ signal }) {
      yield { type: "text", text: "Well" };
      signals.push(signal);
      await released;
      yield { type: "text", text: " met." };
    },
  };
  return { model, signals, release, speaking: () => vi.waitUntil(() => signals.length > 0, 20_000) };
}

/** One chat, seen through two engines. */
async function sharedChat(options: Partial<EngineOptions>, prompt = "Roll: {{roll:d1000}}") {
  const dataDir = await temporaryDir();
  const engine = await testEngine({ dataDir, ...options });
  const chat = await chatWithPrompt(prompt, { view: engine });
  await chat.addMessage({ id: "hello", text: "Hello" });
  return { engine, chat, elsewhere: await (await testEngine({ dataDir, ...options })).chats.get(chat.id) };
}

const openId = async (chat: Chat) => (await chat.info()).generation?.id ?? "";

describe("an idempotency key", () => {
  const once = { idempotencyKey: "k" };

  test("gives calls at once, from any engine, the one reply of one model call", async () => {
    const { model, signals, release, speaking } = slowModel();
    const { chat, elsewhere } = await sharedChat({ model });
    const calls = [chat, chat, elsewhere].map((each) => each.generate(once));
    await speaking();
    release();
    const replies = await Promise.all(calls);
    expect(signals).toHaveLength(1);
    expect(new Set(replies.map(({ message }) => message?.id)).size).toBe(1);
    expect(replies.filter(({ repeated }) => repeated)).toHaveLength(2);
    expect(await texts(chat)).toEqual(["Hello", "Well met."]);
  });

  test("gives the same reply and prompt after a restart and later turns", async () => {
    const model = scriptedModel(["One.", "Two.", "Three."]);
    const { engine, chat, elsewhere } = await sharedChat({ model }, `{{roll:d1000}} <% TAI.store.chat.set("a", 1) %>`);
    const options = { ...once, messageId: "reply", expectedVersion: await chat.version() };
    const { buildMs, ...first } = await chat.generate(options);
    await chat.generate();
    await engine.close();
    const chunks: Block[] = [];
    const again = await elsewhere.generate({ ...options, onChunk: (chunk) => chunks.push(chunk) });
    expect(again).toEqual({ ...first, repeated: true });
    expect(chunks).toEqual([{ type: "text", text: "One." }]);
    expect(buildMs).toBeGreaterThan(0);
    expect(await texts(elsewhere)).toEqual(["Hello", "One.", "Two."]);
  });

  test("gives a host the generation that it had begun", async () => {
    const { chat, elsewhere } = await sharedChat({});
    const { id, prompt } = await chat.beginGeneration({ ...once, maxResponse: 7 });
    expect(await elsewhere.beginGeneration(once)).toMatchObject({ id, prompt, repeated: true });
  });

  test("starts anew after a failure, and after a crash once the lock has expired", async () => {
    const { chat, elsewhere } = await sharedChat({ model: scriptedModel(["", "Aye."]) });
    await expect(chat.generate(once)).rejects.toMatchObject({ code: "model_empty" });
    const { expiresAt } = await chat.beginGeneration({ ...once, timeoutMs: 300 });
    expect(await elsewhere.generate(once)).toMatchObject({ text: "Aye.", repeated: undefined });
    expect(Date.now()).toBeGreaterThanOrEqual(expiresAt);
  });

  test("a retry that gives up leaves the first call running", async () => {
    const { model, release, speaking } = slowModel();
    const { chat } = await sharedChat({ model });
    const first = chat.generate(once);
    await speaking();
    const stop = new AbortController();
    await expect(chat.generate({ ...once, signal: stop.signal, onStart: () => stop.abort("gone") })).rejects.toBe(
      "gone",
    );
    release();
    expect((await first).text).toBe("Well met.");
  });

  test("cannot be used for another kind of generation, and does not pass to a fork", async () => {
    const { chat } = await sharedChat({ model: scriptedModel(["One.", "Two."]) });
    await chat.generate(once);
    await expect(chat.generate({ ...once, type: "swipe" })).rejects.toMatchObject({ code: "id_conflict" });
    expect((await (await chat.fork()).generate(once)).text).toBe("Two.");
  });
});

describe("a running model call", () => {
  test.each(["chat", "elsewhere"] as const)("stops when it is cancelled (from %s)", async (from) => {
    const { model, signals, speaking } = slowModel();
    const chats = await sharedChat({ model });
    const outcome = chats.chat.generate({ keepPartial: true }).catch((error) => error);
    await speaking();
    await chats[from].generation(await openId(chats.chat)).cancel();
    expect(await outcome).toMatchObject({ code: "generation_ended" });
    expect(signals[0]?.aborted).toBe(true);
    expect(await texts(chats.chat)).toEqual(["Hello"]);
  });

  test("stops when its lock expires", async () => {
    const { chat } = await sharedChat({ model: slowModel().model });
    let id = "";
    const call = chat.generate({ timeoutMs: 300, onStart: (begun) => (id = begun.id) });
    await expect(call).rejects.toMatchObject({ code: "model_timeout" });
    expect(await chat.generation(id).state()).toMatchObject({ status: "failed", code: "model_timeout" });
  });

  test("stops when the host's clock jumps past its expiry", async () => {
    const { model, speaking } = slowModel();
    let now = Date.now();
    const { chat } = await sharedChat({ model, clock: () => now });
    const outcome = chat.generate({ timeoutMs: 600_000 }).catch((error) => error);
    await speaking();
    now += 600_000;
    expect(await outcome).toMatchObject({ code: "model_timeout" });
  });

  test("stops when its chat is purged, while a fork's goes on", async () => {
    const { model, signals, release } = slowModel();
    const { engine, chat } = await sharedChat({ model });
    const fork = await chat.fork();
    const [outcome, other] = [chat.generate().catch((error) => error), fork.generate()];
    await vi.waitUntil(() => signals.length === 2, 20_000);
    await engine.operations.purge({ chat: chat.id });
    expect(await outcome).toMatchObject({ code: "generation_ended" });
    expect(signals.filter((signal) => signal?.aborted)).toHaveLength(1);
    release();
    expect((await other).text).toBe("Well met.");
  });

  test("is cancelled when the engine closes, which frees the chat", async () => {
    const { model, speaking } = slowModel();
    const { engine, chat, elsewhere } = await sharedChat({ model });
    const outcome = chat.generate().catch((error) => error);
    await speaking();
    const id = await openId(chat);
    await engine.close();
    expect(await outcome).toMatchObject({ code: "engine_closed" });
    expect(await elsewhere.generation(id).state()).toMatchObject({ status: "cancelled", partial: [{ text: "Well" }] });
  });

  test("keeps its text on an abort, if asked to", async () => {
    const { chat } = await sharedChat({ model: slowModel().model });
    const stop = new AbortController();
    const reply = await chat.generate({ keepPartial: true, signal: stop.signal, onChunk: () => stop.abort() });
    expect(reply).toMatchObject({ finishReason: "cancelled", message: { text: "Well" } });
  });

  test("frees the chat when a listener throws", async () => {
    const { chat } = await sharedChat({});
    const onChunk = () => {
      throw new Error("Socket closed");
    };
    await expect(chat.generate({ onChunk })).rejects.toThrow(/Socket closed/);
    expect(await openId(chat)).toBe("");
  });
});

test.each([
  [{ messageId: "hello" }, "id_conflict"],
  [{ messageId: "" }, "invalid_argument"],
  [{ connection: "https://example.com/v1" }, "connection_not_found"],
  [{ baseUrl: "https://example.com/v1" }, "invalid_argument"],
  [{ samplers: { temprature: 1 } }, "invalid_argument"],
  [{ expectedVersion: 1 }, "version_conflict"],
  [{ signal: AbortSignal.abort({ code: "mine" }) }, "mine"],
])("%j is refused before anything is spent or written", async (options, code) => {
  const script = vi.fn(() => "Aye.");
  const { chat } = await sharedChat({ model: scriptedModel(script) });
  const version = await chat.version();
  await expect(chat.generate(options as object)).rejects.toMatchObject({ code });
  expect(script).not.toHaveBeenCalled();
  expect(await chat.version()).toBe(version);
});

test("usage is summed per owner, failures and the host's own calls included, and forks not twice", async () => {
  const usage = { input: 100, output: 10, cacheRead: 80 };
  const engine = await testEngine({ model: scriptedModel([{ text: "Aye.", usage }, { usage }]) });
  const [ann, bob] = [engine.as("ann"), engine.as("bob")];
  const chat = await ann.chats.create();
  await chat.generate();
  await expect(chat.generate()).rejects.toMatchObject({ code: "model_empty" });
  await (await chat.fork()).generate();
  const turn = await (await bob.chats.create()).beginGeneration();
  await turn.complete({ text: "Aye.", model: "his-own", usage: { input: 7, output: 3 } });

  const anns = { input: 300, output: 30, cacheRead: 240, calls: 3 };
  expect(await ann.usage()).toEqual({ ...anns, byModel: [{ connection: "default", ...anns }] });
  expect((await bob.usage()).byModel).toEqual([{ model: "his-own", input: 7, output: 3, calls: 1 }]);
  await engine.operations.rebuild();
  expect(await engine.usage()).toMatchObject({ input: 307, output: 33, calls: 4 });
});

test("the search agent runs once for a key, and its tokens join the sum", async () => {
  const usage = { input: 100, output: 10 };
  const model = scriptedModel(({ tools = [] }) => {
    const finalize = tools.find((tool) => tool.function.name.endsWith("finalize"))?.function;
    return finalize ? { toolCalls: [{ name: finalize.name }], usage } : { text: "Aye.", usage };
  });
  const { engine, chat, elsewhere } = await sharedChat({ model });
  await chat.search.configure({ preRequestEnabled: true });
  expect((await chat.generate({ idempotencyKey: "k" })).search?.status).toBe("searched");
  await elsewhere.generate({ idempotencyKey: "k" });
  expect((await chat.generate({ type: "swipe" })).search?.status).toBe("reused");
  expect(await engine.usage()).toMatchObject({ input: 300, output: 30, calls: 3 });
});

test("cancelling a fork's copy of a generation leaves the original running", async () => {
  const { model, release, speaking } = slowModel();
  const { chat } = await sharedChat({ model });
  const running = chat.generate();
  await speaking();
  await (await chat.fork()).generation(await openId(chat)).cancel();
  release();
  expect((await running).text).toBe("Well met.");
});

test("a caller's stop strings are bounded, as each is sought in every piece of the reply", async () => {
  const { chat } = await sharedChat({ model: scriptedModel(["Aye."]) });
  for (const stop of [Array(65).fill("END"), ["x".repeat(1001)]]) {
    await expect(chat.generate({ samplers: { stop } })).rejects.toThrow(/samplers\.stop/);
  }
});
