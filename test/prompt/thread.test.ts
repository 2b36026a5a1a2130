import { once } from "node:events";
import { expect, test, vi } from "vitest";
import { workFor } from "../../src/domain/current-owner.js";
import { buildPrompt as buildHere } from "../../src/prompt/build.js";
import { buildPrompt, checkAsset, finishReply, prepareGreetings } from "../../src/prompt/index.js";
import { StepTooLong } from "../../src/prompt/pacer.js";
import { runInThread } from "../../src/prompt/thread/offload.js";
import { pack, unpack } from "../../src/prompt/thread/parcel.js";
import { randomScene } from "./random-scene.js";
import { sceneOf, tools } from "./scene.js";

const heavy = "{{noop}}".repeat(10_000);
const normal = { type: "normal" } as const;

test("a parcel keeps its values, and which of its objects are one", async () => {
  const shared = JSON.parse('{"__proto__": {"a": 1}, "toString": 2}');
  const value = { list: [shared, undefined, []], map: new Map([["k", shared]]), many: Array(5000).fill("x") };
  const copy = (await unpack(await pack(value))) as typeof value;
  expect(copy).toEqual(value);
  expect(copy.map.get("k")).toBe(copy.list[0]);
  expect(Object.keys(copy.list[0])).toEqual(["__proto__", "toString"]);
});

test("a long text arrives whole, also where a piece ends in half of a character", async () => {
  const text = `a${"🕯".repeat(250_000)}`;
  const value = { text, list: [text, "short"], map: new Map([["k", text]]) };
  expect(await unpack(await pack(value))).toEqual(value);
});

test("an owner's jobs do not keep another's from the threads", async () => {
  const ended: string[] = [];
  const [held, release] = [vi.fn(), new AbortController()];
  const build = async (owner: string, runMacros = tools.scripts.runMacros) => {
    workFor(owner);
    const scripts = { ...tools.scripts, runMacros };
    await runInThread("buildPrompt", [sceneOf({ main: "<% 1 %>" }), normal, { ...tools, scripts }]);
    ended.push(owner);
  };
  const holding: typeof tools.scripts.runMacros = async (task) => {
    held();
    if (!release.signal.aborted) await once(release.signal, "abort");
    return tools.scripts.runMacros(task);
  };
  const many = [build("ann", holding), build("ann", holding), build("ann", holding)];
  await vi.waitUntil(() => held.mock.calls.length > 0, 20_000);
  await build("bob");
  release.abort();
  await Promise.all(many);
  expect(ended).toEqual(["bob", "ann", "ann", "ann"]);
});

test("the thread builds what the event loop builds, with the same trace", async () => {
  for (let seed = 1; seed <= 12; seed++) {
    const { scene: input, request } = randomScene(seed);
    const args = [input, { ...request, trace: true }, tools] as const;
    expect(await runInThread("buildPrompt", [...args])).toEqual(await buildHere(...args));
  }
});

test("a build with a step that is too long for the event loop is finished in the thread", async () => {
  const input = sceneOf({ main: `${heavy}{{incvar::n}} <% 1 + 1 %>`, chat: ["hi"], variables: { n: 4 } });
  await expect(buildHere(input, normal, tools)).rejects.toThrow(StepTooLong);
  expect(await buildPrompt(input, normal, tools)).toMatchObject({
    messages: [{ content: "5 2" }, { content: "hi" }],
    effects: { variables: [{ key: "n", value: 5 }] },
  });
});

test("the caller can see which global variables the thread read, and no others", async () => {
  const globalVariables = new Map(Object.entries({ asked: "a", secret: "s" }));
  const get = vi.spyOn(globalVariables, "get");
  await buildPrompt({ ...sceneOf({ main: `${heavy}{{$asked}}` }), globalVariables }, normal, tools);
  expect(get.mock.calls).toEqual([["asked"]]);
});

test("a failure in the thread, or in what it calls, keeps its code and message", async () => {
  const tooLarge = sceneOf({ main: heavy + " word".repeat(400), preset: { openai_max_context: 400 } });
  await expect(buildPrompt(tooLarge, normal, tools)).rejects.toMatchObject({
    name: "LorelogError",
    code: "prompt_too_large",
  });
  const scripts = { ...tools.scripts, runMacros: () => Promise.reject(new Error("No sandbox")) };
  await expect(buildPrompt(sceneOf({ main: `${heavy}<% 1 %>` }), normal, { ...tools, scripts })).rejects.toThrow(
    "No sandbox",
  );
});

test("heavy greetings, checks and replies are finished in the thread too", async () => {
  const input = sceneOf({
    card: { first_mes: `${heavy}Hello` },
    regexes: [{ findRegex: "/x/", replaceString: `${heavy.slice(0, 32_000)}y`, promptOnly: false }],
  });
  expect(await prepareGreetings(input, tools)).toMatchObject([{ text: "Hello" }]);
  const card = sceneOf({ card: { description: `${heavy}${heavy}${heavy}{{nonsense}}` } }).speaker;
  expect(card && (await checkAsset({ kind: "card", value: card }, tools))).toMatchObject([
    { code: "placeholder_unknown" },
  ]);
  const record = { lore: [], historyCount: 0, tokens: 0 };
  const reply = { ...normal, blocks: [{ type: "text" as const, text: "x" }], finishReason: "stop" as const, record };
  expect(await finishReply(input, reply, tools)).toMatchObject({ blocks: [{ text: "y" }], diagnostics: [] });
});
