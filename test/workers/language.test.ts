// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are macros, with template literals of their own
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { render, sharedSandbox, taskOf } from "./tasks.js";

const sandbox = sharedSandbox();
const runner = sandbox.forOwner("author");

describe("blocks", () => {
  test.each([
    ["<% 1 + 1 %>", "2"],
    ["<% 1 + 1; %>", "2"],
    ["<% 1 + 1 // two %>", "2"],
    ["<% /* two */ (1 + 1); /* done */ ; %>", "2"],
    ["<% 1, 2 %>", "2"],
    ['<% "use strict" %>', "use strict"],
    ["<% undefined %><% null %><% %><% // nothing %>", ""],
    ["<% false %> <% 0 %> <% 10n %>", "false 0 10"],
    ['<% { hp: 5, tags: ["a"] } %>', '{"hp":5,"tags":["a"]}'],
    ["<% [1, 2] %>", "[1,2]"],
    ["<% x = 4 %>", "4"],
  ])("an expression inserts its value: %s", async (source, text) => {
    expect(await render(sandbox, [source])).toEqual([text]);
  });

  test.each([
    ["<% const a = 1; a + 1 %>", ""],
    ["<% let [a] = [1] %><% a %>", "1"],
    ["<% function f() { return 3 } %><% f() %>", "3"],
    ['<% { print("in"); print("side") } %>', "inside"],
    ['<% print("a", 1, null, { b: 2 }); print("c") %>', 'a1{"b":2}c'],
    ["<% const print = 1, rand = 2 %><% print + rand %>", "3"],
    ["<% print(1); return %>never<% 2 %>", "1"],
    ["<% with ({ a: 010 }) print(a) %>", "8"],
  ])("any other block inserts what it prints: %s", async (source, text) => {
    expect(await render(sandbox, [source])).toEqual([text]);
  });

  test.each([
    ["<% if (1 < 5) { %>wounded<% } else { %>well<% } %>", "wounded"],
    ["<% if (false) { %>a<% } %>\n<% else { %>b<% } %>", "b"],
    ["<% for (const n of [1, 2]) { %>(<% n %>)<% } %>", "(1)(2)"],
    ["<% [1, 2].forEach((n) => { %>-<% n %><% }) %>", "-1-2"],
    ["<% switch (2) { %>\n<% case 1: %>a<% break; case 2: %>b<% } %>", "b"],
    ["<% try { null.x %>a<% } catch { %>b<% } %>", "b"],
  ])("control flow spans blocks: %s", async (source, text) => {
    expect(await render(sandbox, [source])).toEqual([text]);
  });
});

describe("items", () => {
  test("variables, declared or not, stay in their item", async () => {
    const items = ["<% var a = 1; b = 2; function c() {} %><% a + b %>", "<% [typeof a, typeof b, typeof c].join() %>"];
    expect(await render(sandbox, items)).toEqual(["3", "undefined,undefined,undefined"]);
  });

  test.each([
    "Array.prototype.map = Array.prototype.push = Array.prototype.join = null",
    "JSON.stringify = JSON.parse = () => 'broken'",
    "Object.prototype.toJSON = () => 'broken'",
    "Object.defineProperty(Object.prototype, 'hp', { set() { throw 1 }, get: () => 'broken' })",
    "const m = Math; m.max = () => 0; m.random = null",
    "Math = String = Object = null",
    "[].__proto__[Symbol.iterator] = null",
    "Object.getPrototypeOf([]).map = null",
    "Object.freeze(this); this.Math.max = null",
    "TAI.vars.get = TAI.chat.id = TAI.card.names.length = rand = dice = null",
  ])("an item keeps its result, and the next one its built-ins, after %s", async (vandalism) => {
    const vandal = `<% const { set } = TAI.vars; ${vandalism}; set("hp", 5); print("done") %>`;
    const next = `<% JSON.stringify([...[1].map(String), Math.max(1, 2), TAI.vars.get("hp"), TAI.chat.id, dice(1)]) %>`;
    expect(await render(sandbox, ["<% 1 %>", vandal, next])).toEqual(["1", "done", '["1",2,5,"inn",1]']);
  });

  test("an item may extend a built-in for itself", async () => {
    const items = ["<% Array.prototype.last = function () { return this.at(-1) }; print([1, 2].last()) %>"];
    expect(await render(sandbox, [...items, "<% typeof [].last %>"])).toEqual(["2", "undefined"]);
  });
});

describe("placeholders", () => {
  test.each([
    ["{{v}} + 1", "5", "6"],
    ["{{v}} + 1", " -2.5 ", "-1.5"],
    ["1 -{{v}}", "-2", "3"],
    ["{{v}} + 1", "five", "five1"],
    ["{{v}} + 1", "", "1"],
    ["{{v}} + 1", "0x10", "0x101"],
    ['"{{v}}" + 1', "05", "051"],
    ['"{{v}}".length', "Tom", "3"],
    ['"\\t{{v}}\\\\{{v}}"', "n", "\tn\\n"],
    ["`\\{{v}} ${{v}}`", "n", "n $n"],
    ["`${ {{v}} * 2 }`", "4", "8"],
    ['({ "{{v}}": 1, {{v}}: 2 })', "Tom", '{"Tom":2}'],
    ["({ Tom: 1 }).{{v}} + ({ Tom: 1 })?.{{v}}", "Tom", "2"],
    ['const a = 1\n"{{v}}".split("").forEach((c) => print(c, a))', "ab", "a1b1"],
    ['"$lorelog0_0$" + {{v}}', "!", "$lorelog0_0$!"],
  ])("%s with the value '%s'", async (code, v, text) => {
    expect(await render(sandbox, [`<% ${code} %>`], { values: { v } })).toEqual([text]);
  });

  test("any value is data in every position", async () => {
    const fragments = [
      '"',
      "'",
      "`",
      "${",
      "}",
      "\\",
      "\n",
      "\u2028",
      "*/",
      "%>",
      "<%",
      "$&",
      ");print(1);(",
      "\ud800",
    ];
    const positions = ["{{v}}", '"{{v}}"', "'{{v}}'", "`{{v}}`", "{{v}} /* {{v}} */ // {{v}}"];
    const values = fc.array(fc.constantFrom(...fragments)).map((parts) => parts.join(""));
    const property = fc.asyncProperty(values, async (v) => {
      const items = positions.map((code) => `<% ${code} %>`);
      expect(await render(sandbox, items, { values: { v } })).toEqual(positions.map(() => v));
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });

  test.each([
    ["<% /a{{v}}/.test('a') %>", "new RegExp", 6],
    ["<% hp_{{v}} %>", "inside quotes", 7],
  ])("%s is refused, with the cure", async (source, cure, column) => {
    const { items } = await runner.runMacros(taskOf([source]));
    expect(items[0]?.failure).toMatchObject({ code: "macro_syntax", message: expect.stringContaining(cure), column });
  });
});

describe("failures", () => {
  test.each([
    ["Intro\r\n<% 1 %> and <% let a = ; %>", "macro_syntax", 2, 24],
    ["<% if (true) { %>\nopen<% 1 %>", "macro_syntax", 2, 10],
    ["<% }); print(1); (function () { %>", "macro_syntax", 1, 4],
    ["<% 1 + %>text<% 2 %>", "macro_syntax", 1, 8],
    ['<% import("fs") %>', "macro_syntax", 1, 4],
    ['One\ntwo <% "{{long}}" + {{long}} + missing %>', "macro_error", 2, 32],
    ["<% function f() {\n  null.x\n} %>\n<% f() %>", "macro_error", 2, 8],
    ['<% 1 %>\n<% if (true) throw "no" %>', "macro_error", 2, 14],
    ['<% 1 %>\n\n<% dice("many") %>', "macro_error", 3, 4],
  ])("%j fails with %s at %i:%i", async (source, code, line, column) => {
    const { items } = await runner.runMacros(taskOf([source], { values: { long: "a\nlong\nvalue" } }));
    expect(items[0]?.failure).toMatchObject({ code, item: "item0", severity: "error", line, column });
  });

  test("a failing item loses its output and writes, and keeps its text and log", async () => {
    const failing = `<% TAI.vars.set("a", 2); TAI.store.chat.set("b", 2); print("x"); TAI.debug.log("seen") %>text<% oops %>`;
    const reader = `<% [TAI.vars.get("a"), TAI.store.chat.has("b")] %>`;
    const { items, vars } = await runner.runMacros(taskOf([`<% TAI.vars.set("a", 1) %>`, failing, reader]));
    expect(items[1]).toMatchObject({ pieces: [0], writes: [], logs: ["seen"] });
    expect(items[1]?.failure?.message).toBe("ReferenceError: oops is not defined");
    expect(items[2]?.pieces).toEqual(["[1,false]"]);
    expect(vars).toEqual(new Map([["a", 1]]));
  });

  test("the check phase finds syntax errors and runs nothing", async () => {
    const items = ["<% for (;;); %>", "<% ( %>", "<% let {{v}} = 1 %>"];
    expect(await render(sandbox, items, { phase: "check" })).toEqual(["", "macro_syntax", "macro_syntax"]);
  });

  test.each([
    ["nested too deeply", `${"(".repeat(50_000)}1${")".repeat(50_000)}`],
    ["too long", "1;".repeat(200_000)],
  ])("code that is %s is a syntax error", async (_, code) => {
    expect(await render(sandbox, [`<% ${code} %>`, "<% 1 %>"])).toEqual(["macro_syntax", "1"]);
  });
});
