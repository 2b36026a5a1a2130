import { describe, expect, test } from "vitest";
import { abort, endlessLoop, hang, ownSandbox, render, sharedSandbox, taskOf } from "./tasks.js";

describe("a runaway ends as a diagnostic on its item, and the items around it build", () => {
  const sandbox = sharedSandbox({ limits: { phaseMs: 100, heapMb: 32 } });
  const anyStop = /^macro_(timeout|memory|crashed)$/;

  test.each([
    [abort, anyStop],
    ["<% new Array(1e8).fill(1) %>", anyStop],
    [hang, /^macro_timeout$/],
    ["<% (10n ** 30000000n).toString() %>", anyStop],
    [endlessLoop, /^macro_timeout$/],
    ["<% for (;;) try { for (;;); } catch {} finally { continue } %>", /^macro_timeout$/],
    ['<% /(x+)+y/.test("x".repeat(40)) %>', /^macro_timeout$/],
    ["<% const f = () => f(); f() %>", /^macro_error$/],
    ['<% for (;;) print("word ".repeat(100)) %>', /^macro_output$/],
    ["<% for (;;) { %>a thousand times<% } %>", /^macro_output$/],
    ["<% const next = () => { Promise.resolve().then(next) }; next() %>", /^macro_timeout$/],
    ['<% Promise.reject(new Error("unheard")) %>', /^macro_error$/],
    ["<% ({ get a() { for (;;); } }) %>", /^macro_timeout$/],
    ['<% TAI.vars.set("a", { toJSON() { for (;;); } }) %>', /^macro_timeout$/],
    ["<% throw { get message() { for (;;); } } %>", /^macro_timeout$/],
    ["<% Promise.reject({ get message() { for (;;); } }) %>", /^macro_timeout$/],
  ])("%s", async (source, code) => {
    const before = '<% TAI.vars.set("n", (TAI.vars.get("n") ?? 0) + 1) %>';
    const texts = await render(sandbox, [before, source, '<% TAI.vars.get("n") %>']);
    expect(texts).toEqual(["", expect.stringMatching(code), "1"]);
  });
});

describe("limits", () => {
  const sandbox = sharedSandbox({
    limits: { phaseMs: 20_000, heapMb: 16, outputBytes: 100, storeBytes: 100, logLines: 3 },
    workers: 1,
  });

  test("memory that keeps growing is stopped", async () => {
    const hoard = "<% const all = []; for (;;) all.push(new Array(1e4).fill(1)) %>";
    expect(await render(sandbox, [hoard, "<% 1 %>"])).toEqual(["macro_memory", "1"]);
  });

  test("memory outside the heap is stopped", async () => {
    const hoard = `<% const all = [];
      for (;;) all.push(new Uint8Array(new ArrayBuffer(1e8, { maxByteLength: 1e8 })).fill(1)) %>`;
    expect(await render(sandbox, [hoard, "<% 1 %>"])).toEqual([
      expect.stringMatching(/^macro_(crashed|memory|error)$/),
      "1",
    ]);
  });

  test("memory that outlives a context is not charged to later tasks", async () => {
    for (let round = 0; round < 12; round++) {
      const leak = `<% for (let n = 0; n < 3000; n++) Symbol.for("${round} " + n + "x".repeat(1000)) %>`;
      expect(await render(sandbox, [leak])).toEqual([""]);
    }
  });

  test("output is counted in bytes, over the whole phase", async () => {
    const items = ['<% "é".repeat(30) %>', '<% "é".repeat(30) %>', '<% "e".repeat(40) %>'];
    expect(await render(sandbox, items)).toEqual(["é".repeat(30), "macro_output", "e".repeat(40)]);
  });

  test("repeating the author's text counts as output", async () => {
    const loop = `<% for (let n = 0; n < 3; n++) { %>${"long ".repeat(20)}<% } %>`;
    expect(await render(sandbox, [loop])).toEqual(["macro_output"]);
  });

  test("catching a limit does not save the item", async () => {
    expect(await render(sandbox, ['<% try { print("x".repeat(200)) } catch {} %>'])).toEqual(["macro_output"]);
  });

  test("a reply cannot be made to grow past the output limit", async () => {
    const generated = { blocks: [{ type: "text" as const, text: "x".repeat(500) }], finishReason: "stop" as const };
    const items = [
      '<% TAI.generated.blocks[0].text += "!" %>',
      '<% TAI.generated.blocks[0].text += "!".repeat(200) %>',
    ];
    expect(await render(sandbox, items, { phase: "post", generated })).toEqual(["", "macro_output"]);
  });

  test.each(["TAI.store.chat", "TAI.vars"])("%s is bounded in bytes", async (name) => {
    const items = [`<% ${name}.set("a", "é".repeat(60)) %>`, `<% ${name}.has("a") %>`];
    expect(await render(sandbox, items)).toEqual(["macro_store", "false"]);
  });

  test("a store that is already too large can shrink but not grow", async () => {
    const store = new Map([["a", "x".repeat(500)]]);
    const items = ['<% TAI.store.chat.set("b", 1) %>', '<% TAI.store.chat.set("a", "x".repeat(400)) %>'];
    expect(await render(sandbox, items, { store })).toEqual(["macro_store", ""]);
  });

  test("long code in a small heap does not take other items with it", async () => {
    const long = Array.from({ length: 20 }, (_, n) => `<% void [${`${n},() => {},`.repeat(15_000)}] %>`);
    const texts = await render(ownSandbox({ limits: { heapMb: 8, phaseMs: 20_000 } }), [...long, "<% 1 %>"]);
    expect(texts.at(-1)).toBe("1");
  });

  test("a deeply nested value is refused", async () => {
    const nest = '<% let a = []; for (let n = 0; n < 200; n++) a = [a]; TAI.store.chat.set("a", a) %>';
    const brackets = `<% TAI.store.chat.set("a", '"' + "[".repeat(200)) %>`;
    expect(await render(ownSandbox(), [nest, brackets])).toEqual(["macro_store", ""]);
  });

  test("log lines past the limit are dropped, and long ones cut", async () => {
    const logs = '<% TAI.debug.log("x".repeat(1e5)); TAI.debug.log(2) %>';
    const { items } = await sandbox.forOwner("author").runMacros(taskOf([logs, logs]));
    expect(items.map((item) => item.logs.map((line) => line.length))).toEqual([[2000, 1], [2000]]);
  });
});

describe("many runaways in one task", () => {
  test("a harmless item after a dozen still builds", async () => {
    const texts = await render(ownSandbox(), [...Array(12).fill(endlessLoop), "<% 1 %>"]);
    expect(texts).toEqual([...Array(12).fill("macro_timeout"), "1"]);
  });

  test("past the task's total, the rest are not run", async () => {
    const runner = ownSandbox({ limits: { phaseMs: 20 } }).forOwner("author");
    const { items } = await runner.runMacros(taskOf(Array(2000).fill(endlessLoop)));
    expect(items.filter(({ failure }) => failure?.message.includes("did not run")).length).toBeGreaterThan(1950);
  });

  test("only a few may end the process", async () => {
    const sandbox = ownSandbox({ limits: { phaseMs: 20 }, workers: 1 });
    const killers = Array.from({ length: 30 }, (_, n) => `${hang}${n}`);
    expect(await render(sandbox, ["<% 1 %>", ...killers])).toEqual(["1", ...Array(30).fill("macro_timeout")]);
    expect(sandbox.stats().starts).toBeLessThanOrEqual(6);
  });
});

describe("what a macro cannot reach", () => {
  // One worker, so that every task meets the same isolate.
  const sandbox = sharedSandbox({ workers: 1, limits: { phaseMs: 100 } });

  test("no host, network, timer, module or shared-memory global exists", async () => {
    const names = `process require module Buffer console fetch XMLHttpRequest WebSocket window document setTimeout
      setInterval queueMicrotask performance eval Function WebAssembly SharedArrayBuffer Atomics WeakRef
      FinalizationRegistry Temporal`.split(/\s+/);
    expect(await render(sandbox, [`<% ${JSON.stringify(names)}.filter((name) => name in globalThis) %>`])).toEqual([
      "[]",
    ]);
  });

  test.each(["() => {}", "async () => {}", "function* () {}", "async function* () {}", "print", "Object", "Date"])(
    "the constructor of %s makes no code",
    async (value) => {
      const { items } = await sandbox
        .forOwner("author")
        .runMacros(taskOf([`<% (${value}).constructor("return 1") %>`]));
      expect(items[0]?.failure?.message).toBe("EvalError: A macro cannot make code from text");
    },
  );

  test("no path through properties or prototypes leads to a constructor of code", async () => {
    const crawl = `<% const seen = new Set([globalThis, TAI, print, async () => {}, function* () {}, async function* () {}]);
      for (const value of seen) {
        const parts = Reflect.ownKeys(value).flatMap((key) => Object.values(Reflect.getOwnPropertyDescriptor(value, key)));
        for (const part of [Object.getPrototypeOf(value), ...parts]) if (Object(part) === part) seen.add(part);
      }
      print(seen.size > 500, [...seen].filter((f) => typeof f === "function" && /^(eval|\\w*Function)$/.test(f.name))) %>`;
    expect(await render(sandbox, [crawl])).toEqual(["true[]"]);
  });

  test("a stack trace shows nothing of the host", async () => {
    const [stack] = await render(sandbox, ["<% new Error().stack + arguments.callee.caller %>"]);
    expect(stack).toMatch(/^Error[^/\\]*null$/);
  });

  test.each([
    ["a global", "secret = 1; globalThis.other = 1", "typeof secret + typeof other", "undefinedundefined"],
    ["a prototype", '[]["__pro" + "to__"].secret = 1', "typeof [].secret", "undefined"],
    ["the last match", '/(secret)/.exec("secret")', "RegExp.$1.includes('secret')", "false"],
    ["TAI.vars", 'TAI.vars.set("secret", 1)', "TAI.vars.keys()", "[]"],
    ["a rejection", 'Promise.reject("secret"); Promise.reject("secret")', "1", "1"],
    ["a pending job", "Promise.resolve().then(() => { for (;;); }); for (;;);", "1", "1"],
  ])("%s does not pass to the next run", async (_, leave, look, seen) => {
    await render(sandbox, [endlessLoop]);
    await render(sandbox, [`<% ${leave} %>`]);
    expect(await render(sandbox, [`<% ${look} %>`])).toEqual([seen]);
  });
});
