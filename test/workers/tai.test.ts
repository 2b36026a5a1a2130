import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import type { Json } from "../../src/domain/json.js";
import type { Block } from "../../src/domain/message.js";
import { render, sharedSandbox, taskOf } from "./tasks.js";

const sandbox = sharedSandbox();
const runner = sandbox.forOwner("author");

async function jsonOf(expression: string, fields?: Parameters<typeof render>[2]): Promise<unknown> {
  const [text = ""] = await render(sandbox, [`<% JSON.stringify(${expression}) %>`], fields);
  return text.startsWith("macro_") ? text : JSON.parse(text);
}

describe("the store and vars", () => {
  const store = new Map<string, Json>([
    ["hero", { hp: 5 }],
    ["gone", 1],
  ]);

  test("an item reports its last write to each key", async () => {
    const code = `<% const s = TAI.store.chat; s.set("a", 1); s.set("a", [2]); s.delete("gone"); s.delete("never") %>`;
    const { items } = await runner.runMacros(taskOf([code], { store }));
    expect(items[0]?.writes).toStrictEqual([{ key: "a", value: [2] }, { key: "gone" }]);
  });

  test("later items see earlier writes", async () => {
    const items = [
      `<% TAI.store.chat.set("new", null); TAI.store.chat.delete("gone") %>`,
      `<% const s = TAI.store.chat; print(s.keys(), s.has("new"), s.has("gone"), typeof s.get("gone")) %>`,
    ];
    expect(await render(sandbox, items, { store })).toEqual(["", '["hero","new"]truefalseundefined']);
  });

  test("values are copied on the way in and out", async () => {
    const code = `<% const s = TAI.store.chat, list = [1]; s.get("hero").hp = 0; s.set("list", list); list.push(2);
      print(s.get("hero"), s.get("list")) %>`;
    expect(await render(sandbox, [code], { store })).toEqual(['{"hp":5}[1]']);
  });

  test("__proto__ and constructor are ordinary keys", async () => {
    const code = `<% print(TAI.vars.has("constructor")); TAI.vars.set("__proto__", JSON.parse('{"__proto__":1}')) %>`;
    const { items, vars } = await runner.runMacros(taskOf([code, "<% TAI.vars.keys() %>"]));
    expect(items.map(({ pieces }) => pieces)).toEqual([["false"], ['["__proto__"]']]);
    expect(JSON.stringify([...vars])).toBe('[["__proto__",{"__proto__":1}]]');
  });

  test.each(['set("f", () => 1)', 'set("n", 1n)', "get()", "set({}, 1)"])("%s is an error", async (call) => {
    expect(await jsonOf(`TAI.store.chat.${call}`)).toBe("macro_error");
  });
});

describe("TAI.generated", () => {
  const blocks: Block[] = [
    { type: "think", text: "hm" },
    { type: "text", text: "one" },
    { type: "think", text: "so" },
    { type: "text", text: "two" },
  ];
  const post = (...items: string[]) =>
    runner.runMacros(taskOf(items, { phase: "post", generated: { blocks, finishReason: "length" } }));

  test("blocks can be edited, added and removed, by either name", async () => {
    const outcome = await post(
      `<% TAI.generated.blocks = TAI.generated.blocks.filter((block) => block.type === "text") %>`,
      `<% TAI.generated.message.content.blocks[0].text += "!" %>`,
      `<% TAI.generated.blocks.push({ type: "think", text: TAI.generated.finishReason, extra: 1 }) %>`,
    );
    expect(outcome.blocks).toEqual([
      { type: "text", text: "one!" },
      { type: "text", text: "two" },
      { type: "think", text: "length" },
    ]);
  });

  test.each(["TAI.generated.blocks.pop(); oops", "TAI.generated.blocks = 'text'", "TAI.generated.blocks[0].text = 5"])(
    "only the edits of the failing item are lost: %s",
    async (code) => {
      const outcome = await post(`<% ${code} %>`, "<% TAI.generated.blocks.shift() %>");
      expect(outcome.items[0]?.failure?.code).toBe("macro_error");
      expect(outcome.blocks).toEqual(blocks.slice(1));
    },
  );

  test("it is undefined before the model has answered", async () => {
    expect(await jsonOf("typeof TAI.generated")).toBe("undefined");
  });
});

test("TAI.chat and TAI.card describe the chat", async () => {
  const { chat, cardNames } = taskOf([]).context;
  expect(await jsonOf("[TAI.chat, TAI.card.names]")).toEqual([chat, cardNames]);
});

test("TAI.debug.log goes to the log and not the output", async () => {
  const code = `<% const loop = {}; loop.loop = loop; TAI.debug.log("hp", 5, { a: 1 }, undefined); TAI.debug.log(loop) %>`;
  const { items } = await runner.runMacros(taskOf([code]));
  expect(items).toEqual([
    { pieces: [], writes: [], logs: ['hp 5 {"a":1} undefined', "[a value that cannot be shown]"] },
  ]);
});

describe("chance", () => {
  const many = (call: string) => `Array.from({ length: 4000 }, () => ${call})`;

  test.each([
    ["rand(3)", [0, 1, 2, 3]],
    ["rand(-1, 1)", [-1, 0, 1]],
    ['rand(["a", "b"])', ["a", "b"]],
    ["Math.floor(rand() * 2)", [0, 1]],
    ["dice(4)", [1, 2, 3, 4]],
    ['dice("2")', [1, 2]],
    ["dice(2, 3)", [2, 3, 4, 5, 6]],
    ['dice("2d2+1")', [3, 4, 5]],
    ['dice(" D2 - 1d1 + 3 ")', [3, 4]],
    ["chance(0)", [false]],
    ["chance(100)", [true]],
  ])("%s gives exactly %j", async (call, values) => {
    expect(await jsonOf(`[...new Set(${many(call)})].sort()`)).toEqual(values);
  });

  test.each([
    ["chance(30)", 0.3],
    ["chance(0.3)", 0.3],
    ["chance(1)", 0.01],
  ])("%s is true with probability %f", async (call, share) => {
    expect(await jsonOf(`${many(call)}.filter(Boolean).length / 4000`)).toBeCloseTo(share, 1.3);
  });

  test.each([
    'dice("2d")',
    'dice("")',
    'dice("1d6 2")',
    "dice(0)",
    "dice(1e9, 6)",
    "rand(5, 1)",
    "rand(1.5)",
    "chance()",
  ])("%s is an error that shows the right use", async (call) => {
    const { items } = await runner.runMacros(taskOf([`<% ${call} %>`]));
    expect(items[0]?.failure?.message).toContain(`${call.split("(")[0]} takes`);
  });

  test("rolls follow the seed and the item, whatever other items do", async () => {
    const roll = "<% Math.random() %>";
    const [first, second] = await render(sandbox, [roll, roll]);
    expect(first).not.toBe(second);
    expect(await render(sandbox, ["<% dice(50, 6); oops %>", roll])).toEqual(["macro_error", second]);
    expect(await render(sandbox, [roll], { context: { seed: 2 } })).not.toEqual([first]);
  });
});

describe("time", () => {
  test("TAI.time is in the chat's zone", async () => {
    expect(await jsonOf("TAI.time", { context: { timeZone: "Asia/Kolkata" } })).toEqual({
      hour: 4,
      minute: 0,
      day: 15,
      month: 7,
      year: 2024,
      weekday: "Monday",
      iso: "2024-07-15T04:00:05+05:30",
    });
  });

  test("every way to ask the time gives the recorded clock", async () => {
    const year = "new Intl.DateTimeFormat('en', { year: 'numeric' })";
    const ways = `[Date.now(), +new Date(), +new (new Date(0).constructor)(), Date().slice(11, 15), ${year}.format(),
      ${year}.formatToParts()[0].value]`;
    const { now } = taskOf([]).context;
    expect(await jsonOf(ways)).toEqual([now, now, now, "2024", "2024", "2024"]);
  });

  test.each(["UTC", "America/New_York", "Australia/Lord_Howe"])(
    "Date acts as on a machine set to %s",
    async (timeZone) => {
      const dates = `[new Date(1720996205000), new Date(2024, 2, 10, 2, 30), new Date(2024, 10, 3, 1, 30), new Date(NaN),
      new Date("2024-01-05"), new Date("2024-01-05T10:00"), new Date("2024-01-05T10:00+02:00"), new Date(new Date(5)),
      new Date("2024-01-05T10:00:00.000Z"), new Date("March 3, 2021 4:05 PM"), new (class extends Date {})(2020, 0)]
      .map((d) => [+d, d instanceof Date, d.getFullYear(), d.getMonth(), d.getDate(), d.getDay(), d.getHours(),
        d.getMinutes(), d.getTimezoneOffset(), d.toDateString(), String(d).slice(0, 33), d.toLocaleString("en-GB"),
        d.setHours(25), d.setMonth(0, 1), d.setFullYear(2001)])`;
      const real = execFileSync(process.execPath, ["-p", `JSON.stringify(${dates})`], { env: { TZ: timeZone } });
      expect(await jsonOf(dates, { context: { timeZone } })).toEqual(JSON.parse(String(real)));
    },
  );
});
