import { describe, expect, test } from "vitest";
import { build, contents, inChat, lines } from "./scene.js";

const chat = ["one", "two", "three"];
const order = (...identifiers: string[]) => identifiers.map((identifier) => ({ identifier, enabled: true }));

describe("the preset", () => {
  const card = { description: "tall", personality: "kind", scenario: "a storm" };

  test("markers that are not listed follow everything listed, and disabled ones are left out", async () => {
    const listed = [...order("chatHistory", "main"), { identifier: "charPersonality", enabled: false }];
    const preset = { prompt_order: [{ character_id: 100001, order: listed }] };
    expect(await contents({ main: "main", preset, card, chat: ["one"] })).toEqual(["one", "main", "tall", "a storm"]);
  });

  test("an order filed under another id is ignored", async () => {
    const preset = { prompt_order: [{ character_id: 100000, order: order("chatHistory", "main") }] };
    expect(await contents({ main: "main", preset, chat: ["one"] })).toEqual(["main", "one"]);
  });

  test("a prompt is sent only for its triggers, and only if it says that it is not built in", async () => {
    const prompts = [
      { identifier: "a", content: "on quiet", injection_trigger: ["quiet"] },
      { identifier: "b", content: "on normal", injection_trigger: ["normal"] },
      { identifier: "c", content: "never{{setvar::ran::yes}}", system_prompt: true },
      { identifier: "d", content: "{{getvar::ran}}" },
    ];
    expect(await contents({ prompts })).toEqual(["on normal", "yes"]);
  });

  test("formats wrap only what is there", async () => {
    const preset = { scenario_format: "[{{scenario}}]", personality_format: "({{personality}})", wi_format: "<{0}>" };
    const lore = [{ constant: true, content: "$& lore" }];
    expect(await contents({ preset, lore, card: { scenario: "a storm" } })).toEqual(["<$& lore>", "[a storm]"]);
  });

  test("the card's prompt replaces main, unless main forbids it", async () => {
    const sketch = { main: "own", card: { system_prompt: "{{original}}+{{original}}card" } };
    expect(await contents(sketch)).toEqual(["own+card"]);
    expect(await contents({ ...sketch, prompts: [{ identifier: "main", forbid_overrides: true }] })).toEqual(["own"]);
  });
});

describe("history and injections", () => {
  test("a hidden message is left out, and carriage returns are removed", async () => {
    expect(await contents({ chat: ["a\r\nb ", { text: "secret", hidden: true }, "c"] })).toEqual(["a\nb ", "c"]);
  });

  test.each([
    [-1, ["user: one", "assistant: two"]],
    [1, ["user Tom: one", "assistant Old_Finn: two"]],
    [2, ["user: Tom: one", "assistant: Old Finn: two"]],
  ])("names_behavior %d", async (names_behavior, expected) => {
    const said = ["one", { text: "two", name: "Old Finn" }];
    expect(await lines({ preset: { names_behavior }, chat: said })).toEqual(expected);
  });

  test("injections go by depth, order and role, and equal ones share a message", async () => {
    const prompts = [
      inChat("late", 1, { injection_order: 200 }),
      inChat("a", 1),
      inChat("said", 1, { role: "user" }),
      inChat("b", 1),
      inChat("deep", 50),
    ];
    expect(await lines({ prompts, chat, settings: { note: { text: " note ", depth: 1 } } })).toEqual([
      "system: deep",
      "user: one",
      "assistant: two",
      "user: said",
      "system: a\nb\nnote",
      "system: late",
      "user: three",
    ]);
  });

  test("continue moves the last message to the end, with a nudge or as a prefill", async () => {
    const sketch = {
      type: "continue" as const,
      prompts: [{ identifier: "after", content: "after" }],
      chat: ["one", "two "],
    };
    const preset = { continue_nudge_prompt: "Go on from {{lastChatMessage}}." };
    expect(await contents({ ...sketch, preset })).toEqual(["one", "after", "two ", "Go on from two."]);
    expect(await contents({ ...sketch, preset: { continue_prefill: true } })).toEqual(["one", "after", "two "]);
  });

  test("the impersonation and quiet prompts come last", async () => {
    const sketch = { chat: ["one"], preset: { impersonation_prompt: "Be {{user}}" }, quietPrompt: "Sum up {{char}}" };
    expect(await contents({ ...sketch, type: "impersonate" })).toEqual(["one", "Be Tom"]);
    expect(await contents({ ...sketch, type: "quiet" })).toEqual(["one", "Sum up Mira"]);
  });
});

describe("examples and squashing", () => {
  test("a message ends only when the side changes", async () => {
    const card = { mes_example: "{{user}}: Hi\n{{char}}: Ho\n{{char}}: Hm\n<start>\n{{char}}: Bye" };
    expect(await lines({ card })).toEqual([
      "system: [Example Chat]",
      "system example_user: Hi",
      "system example_assistant: Ho\nMira: Hm",
      "system: [Example Chat]",
      "system example_assistant: Bye",
    ]);
  });

  test("squashing joins system messages, but not headings", async () => {
    const preset = { squash_system_messages: true, new_chat_prompt: "Start" };
    expect(await contents({ main: "main", card: { description: "tall" }, preset })).toEqual(["main\ntall", "Start"]);
  });
});

describe("the note and the persona", () => {
  const lore = [2, 3].map((position) => ({ constant: true, content: `lore${position}`, position }));

  test("lore wraps the note, and the persona wraps both", async () => {
    const sketch = { main: "main", lore, persona: { description: "me", position: "note-top" as const } };
    const note = { text: "note", position: "before-main" as const };
    expect(await contents({ ...sketch, settings: { note } })).toEqual(["me\nlore2\nnote\nlore3", "main"]);
  });

  test("a note that is not due takes its lore with it", async () => {
    const settings = { note: { text: "note", interval: 2, depth: 0 } };
    expect(await contents({ lore, settings, chat: ["one"] })).toEqual(["one"]);
    expect(await contents({ lore, settings, chat })).toEqual([...chat, "lore2\nnote\nlore3"]);
  });
});

describe("regex scripts", () => {
  test("each runs on the output of the one before, within its depths and on its side", async () => {
    const regexes = [
      { findRegex: "/o/g", replaceString: "0", minDepth: 1 },
      { findRegex: "/(\\w)0/", replaceString: "[$1{{match}}$&]", placement: [2] },
    ];
    expect(await contents({ regexes, chat: ["no", "two", "go"] })).toEqual(["n0", "t[ww0$&]", "go"]);
  });

  test("trim strings leave the captures, and the replacement is expanded", async () => {
    const regexes = [{ findRegex: "/<(.*)>/", replaceString: "{{user}}: {{reverse::$1}}", trimStrings: ["-"] }];
    expect(await contents({ regexes, chat: ["<a-b>"] })).toEqual(["Tom: ba"]);
  });

  test("an invalid one is skipped and named", async () => {
    const { messages, diagnostics } = await build({ regexes: [{ findRegex: "/(/", replaceString: "" }], chat: ["("] });
    expect(messages).toMatchObject([{ content: "(" }]);
    expect(diagnostics).toMatchObject([{ code: "regex_invalid", item: "regex-0" }]);
  });
});

test.each([
  ["merge", ["system: main\n\ntall", "assistant: hi", "system: after", "user: ho"]],
  ["semi", ["system: main\n\ntall", "assistant: hi", "user: after\n\nho"]],
  ["strict", ["system: main\n\ntall", "user: [Start a new chat]", "assistant: hi", "user: after\n\nho"]],
  ["single", ["user: main\n\ntall\n\nMira: hi\n\nafter\n\nTom: ho"]],
])("post-processing %s", async (custom_prompt_post_processing, expected) => {
  expect(
    await lines({
      main: "main",
      card: { description: "tall" },
      preset: { custom_prompt_post_processing },
      prompts: [inChat("after", 1)],
      chat: [
        { role: "assistant", text: "hi" },
        { role: "user", text: "ho" },
      ],
    }),
  ).toEqual(expected);
});

test("a group joins its members' cards, each as its own {{char}}", async () => {
  const sketch = {
    card: { description: "{{char}} is tall" },
    guests: [{ name: "Finn", description: "{{char}} is old" }],
    preset: { group_nudge_prompt: "Now {{char}}" },
    settings: { group: { cards: "all" as const, joinPrefix: "<FIELDNAME>: " } },
    chat: ["one", "two"],
  };
  expect(await contents(sketch)).toEqual([
    "Description: Mira is tall\nDescription: Finn is old",
    "one",
    "Mira: two",
    "Now Mira",
  ]);
});

test("the prefill and stop strings are expanded, and write nothing", async () => {
  const { samplers, effects } = await build({ preset: { assistant_prefill: "{{char}}:{{setvar::a::1}}" } });
  expect([samplers.prefill, effects.variables]).toEqual(["Mira:", []]);
});
