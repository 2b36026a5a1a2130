// Each of these is a difference that random cases showed, cut down to its cause.
import { describe, expect, test } from "vitest";
import { emptyTurnText, finishReply, prepareFirstMessage, prepareMessage } from "../../src/prompt/index.js";
import { activeLore, build, contents, expand, inChat, lines, type Sketch, sceneOf, tools } from "./scene.js";

const all = { messageMacros: "all" } as const;
const guests = [{ name: "Finn" }];

async function variable(sketch: Sketch, name: string) {
  return (await build(sketch)).effects.variables.find(({ key }) => key === name)?.value;
}

test("in the chat, a marker without a role is a system message, and another prompt is lost", async () => {
  const prompts = [inChat("scenario", 0, { content: "" }), inChat("own", 0, { role: undefined })];
  expect(await lines({ prompts, card: { scenario: "a storm" }, chat: ["one"] })).toEqual([
    "user: one",
    "system: a storm",
  ]);
});

test.each([
  ["/b/", "a[1]c"],
  ["/a/", "[]bc"],
  ["/(?:b)(?=c)/", "a[1]c"],
  ["/(?<x>b)/", "a[b]c"],
  ["/[(]?\\(?b/", "a[1]c"],
])("the first number is the match's offset only if %s has no group", async (findRegex, expected) => {
  expect(await contents({ regexes: [{ findRegex, replaceString: "[$1]" }], chat: ["abc"] })).toEqual([expected]);
});

test("the number after the offset is the whole text", async () => {
  expect(await contents({ regexes: [{ findRegex: "/(b)/", replaceString: "[$3$4]" }], chat: ["abc"] })).toEqual([
    "a[abc]c",
  ]);
});

describe("line breaks", () => {
  test("the note has none but \\n", async () => {
    expect(await contents({ settings: { note: { text: "a\r\nb\rc" } } })).toEqual(["a\nb\nc"]);
  });

  test("so has a typed message, in a chat that treats messages as SillyTavern does", async () => {
    const typed = (sketch: Sketch) => prepareMessage(sceneOf(sketch), { role: "user", text: "a\r\nb\rc" }, tools);
    expect([(await typed({ settings: all })).text, (await typed({})).text]).toEqual(["a\nb\nc", "a\r\nb\rc"]);
  });

  test("a reply loses the spaces before every kind", async () => {
    const blocks = [{ type: "text" as const, text: "a \nb \rc \u2028 d  e " }];
    const reply = { type: "normal" as const, blocks, finishReason: "stop" as const, record: (await build({})).record };
    expect((await finishReply(sceneOf({}), reply, tools)).blocks).toEqual([
      { type: "text", text: "a\nb\rc\u2028 d  e" },
    ]);
  });
});

describe("expansions whose text is thrown away", () => {
  test.each(["in-chat", "after-main"] as const)("a note %s counts three times", async (position) => {
    expect(await variable({ main: "main", settings: { note: { text: "{{incvar::n}}", position } } }, "n")).toBe(3);
  });

  test("a placeholder that a card field gives runs twice", async () => {
    const sketch = { card: { description: "{{getvar::code}}" }, variables: { code: "{{incvar::n}}" }, settings: all };
    expect([await contents(sketch), await variable(sketch, "n")]).toEqual([["2"], 2]);
  });
});

test("a space that a placeholder gives is true, also after a negation", async () => {
  expect(await expand("{{if ! {{space}}}}a{{else}}b{{/if}}")).toBe("b");
});

test("a sigil alone is an empty variable", async () => {
  expect(await expand("{{.}}{{$ }}{{.1}}")).toBe("{{.1}}");
});

test("in a shorthand's value, a closing tag closes nothing", async () => {
  expect(await variable({ main: "{{.a={{//}}x{{///}}y{{/if}}}}" }, "a")).toBe("{{//}}xy{{/if}}");
});

describe("groups", () => {
  test("while the chat opens, there is no {{char}} and no chat variable", async () => {
    const chat = [{ role: "assistant" as const, text: "[{{char}}|{{user}}|{{incvar::n}}]" }];
    expect(await prepareFirstMessage(sceneOf({ guests, chat, settings: all, variables: { n: 5 } }))).toMatchObject({
      text: "[|Tom|1]",
      effects: { variables: [] },
    });
  });

  test("in a member's own field, {{notChar}} leaves out that member", async () => {
    const sketch = {
      guests: [{ name: "Finn", description: "{{notChar}}" }],
      settings: { group: { cards: "all" as const } },
    };
    expect(await contents(sketch)).toEqual(["Mira"]);
  });

  test("regenerating triggers what a normal turn does", async () => {
    const prompts = ["normal", "regenerate"].map((type) => ({
      identifier: type,
      content: type,
      injection_trigger: [type],
    }));
    expect(await contents({ guests, prompts, type: "regenerate" })).toEqual(["normal"]);
  });
});

test("an entry that loses in two groups takes the last entry with it", async () => {
  const entries = [{ group: "a,b", groupOverride: true }, { group: "a,b" }, {}, {}];
  const lore = entries.map((entry, uid) => ({ constant: true, content: "text", order: 100 - uid, ...entry }));
  expect(await activeLore({ lore, settings: { lore: { recursive: false } } })).toEqual([0, 2]);
});

test("an in-chat entry without a depth joins depth 4 if that is open; else null is 0, and none is lost", async () => {
  const depths = { lost: undefined, zero: null, four: 4, none: undefined, null: null };
  const lore = Object.entries(depths).map(([content, depth], n) => ({
    constant: true,
    position: 4,
    order: -n,
    content,
    depth,
  }));
  expect(await contents({ lore, chat: ["one"] })).toEqual(["null\nnone\nfour", "one", "zero"]);
});

test("an imported chat that ends with the user's message still gets the stand-in for an empty one", async () => {
  const scene = sceneOf({ preset: { send_if_empty: " Go on " }, chat: ["one"] });
  expect([await emptyTurnText(scene, true), await emptyTurnText(scene)]).toEqual(["Go on", undefined]);
});
