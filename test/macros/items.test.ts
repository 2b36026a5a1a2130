import { describe, expect, test } from "vitest";
import { chatWithPrompt, presetFile, promptTexts, reply, testEngine, texts } from "../support/engine.js";
import { chatWithScene, say } from "./scene.js";

const next = '<% TAI.vars.set("n", (TAI.vars.get("n") ?? 0) + 1) %><% TAI.vars.get("n") %>';
const append = (text: string) => `<%% TAI.generated.blocks.at(-1).text += ${text} %%>`;

describe("pre-gen", () => {
  test("preset prompts, lore entries and card fields run once each, in prompt order", async () => {
    const chat = await chatWithScene({
      main: `main ${next}`,
      card: { description: `description ${next}`, personality: `personality ${next}`, scenario: `scenario ${next}` },
      lore: [
        { key: ["dragon"], content: `lore ${next}` },
        { key: ["absent"], content: `untriggered ${next}` },
      ],
    });
    await say(chat, "A dragon!");
    expect(await promptTexts(chat)).toEqual([
      "main 1",
      "lore 2",
      "description 3",
      "personality 4",
      "scenario 5",
      "A dragon!",
    ]);
  });

  test("a card field that is sent twice runs once", async () => {
    const chat = await chatWithScene({ main: "{{description}}", card: { description: next } });
    expect(await promptTexts(chat)).toEqual(["1", "1"]);
  });

  test("a greeting's macros run when the chat is made", async () => {
    const first_mes = '<% TAI.store.chat.set("hp", 10) %>You have <% TAI.store.chat.get("hp") %> HP.';
    const chat = await chatWithScene({ card: { first_mes } });
    expect([await texts(chat), await chat.store.all()]).toEqual([["You have 10 HP."], { hp: 10 }]);
  });

  test("what a macro prints counts against the token budget", async () => {
    const [short, long] = await Promise.all(
      [1, 501].map(async (words) => (await chatWithPrompt(`<% " word".repeat(${words}) %>`)).previewPrompt()),
    );
    expect((long?.tokens ?? 0) - (short?.tokens ?? 0)).toBe(500);
  });

  test("the same seed gives the same rolls, and another seed others", async () => {
    const chat = await chatWithPrompt("<% Math.random() %> {{rand:1000000}}");
    const [first, again, other] = await Promise.all([1, 1, 2].map((seed) => chat.previewPrompt({ seed })));
    expect(again?.messages).toEqual(first?.messages);
    expect(other?.messages).not.toEqual(first?.messages);
  });

  test("macros see the engine's clock in the chat's time zone", async () => {
    const view = await testEngine({ clock: () => Date.UTC(2024, 0, 1, 23) });
    const chat = await chatWithPrompt("<% TAI.time.iso %> <% new Date().getHours() %>", {
      view,
      settings: { timeZone: "Asia/Tokyo" },
    });
    expect(await promptTexts(chat)).toEqual(["2024-01-02T08:00:00+09:00 8"]);
  });

  test("the host, placeholders and macros share one store", async () => {
    const chat = await chatWithPrompt('<% TAI.store.chat.set("hp", TAI.store.chat.get("hp") - 1) %>{{getvar::hp}}');
    await chat.store.set("hp", 5);
    await reply(chat);
    expect([await chat.store.get("hp"), (await promptTexts(chat))[0]]).toEqual([4, "4"]);
  });

  test("the debug log goes to its own channel", async () => {
    const view = await testEngine();
    const lines: string[] = [];
    view.macroLog$.subscribe(({ item, text }) => lines.push(`${item}: ${text}`));
    await reply(await chatWithPrompt('<% TAI.debug.log("before") %><%% TAI.debug.log("after") %%>', { view }));
    expect(lines).toEqual(["main: before", "main: after"]);
  });

  test("with scripts off, blocks stay text", async () => {
    const chat = await chatWithPrompt("<% 1 + 1 %>", { settings: { scripts: false } });
    expect(await promptTexts(chat)).toEqual(["<% 1 + 1 %>"]);
  });
});

describe("post-gen", () => {
  test("TAI.vars and store writes reach it from pre-gen, and locals do not", async () => {
    const pre = '<% var local = 1; TAI.vars.set("a", "var"); TAI.store.chat.set("b", "store") %>';
    const chat = await chatWithPrompt([pre, append('[TAI.vars.get("a"), TAI.store.chat.get("b"), typeof local]')]);
    expect((await reply(chat, "normal", "Got:")).text).toBe("Got:var,store,undefined");
  });

  test("TAI.vars does not reach the next generation", async () => {
    const chat = await chatWithPrompt(next);
    await reply(chat);
    expect((await promptTexts(chat))[0]).toBe("1");
  });

  test("it runs for the items that were triggered, with placeholders left as written", async () => {
    const chat = await chatWithScene({
      main: append('" {{user}}"'),
      card: { description: append('" card"') },
      lore: [
        { key: ["dragon"], content: append('" lore"') },
        { key: ["absent"], content: append('" untriggered"') },
      ],
    });
    await say(chat, "A dragon!");
    expect((await reply(chat)).text).toBe("Aye. {{user}} lore card");
  });

  test("it sees think blocks and the finish reason", async () => {
    const chat = await chatWithPrompt(append("[TAI.generated.blocks.map((b) => b.type), TAI.generated.finishReason]"));
    const turn = await chat.beginGeneration({ type: "normal" });
    const { text } = await turn.complete({ text: "<think>Hm</think>Saw:", finishReason: "length" });
    expect(text).toBe("Saw:think,text,length");
  });

  test.each([
    ["oops", "macro_error"],
    ["(", "macro_syntax"],
    ["for (;;);", "macro_timeout"],
  ])("when it fails with %s, the reply is kept and its writes are not", async (code, expected) => {
    const chat = await chatWithPrompt(`<%% TAI.generated.blocks = []; TAI.store.chat.set("a", 1); ${code} %%>`);
    const { diagnostics } = await reply(chat);
    expect(diagnostics).toMatchObject([{ code: expected, item: "main" }]);
    expect([await texts(chat), await chat.store.all()]).toEqual([["Aye."], {}]);
  });
});

describe("failures", () => {
  test("a diagnostic names the item and the place in its author's text", async () => {
    const chat = await chatWithScene({
      main: "<% 1 %>",
      card: { description: '{{char}} is tall.\n<%% 1 %%><% "{{user}}" + oops %>' },
      lore: [{ constant: true, content: "<% ) %>" }],
    });
    expect((await chat.previewPrompt()).diagnostics).toMatchObject([
      { item: "Lore.0", code: "macro_syntax", line: 1, column: 4 },
      { item: "Mira.description", code: "macro_error", line: 2, column: 26 },
    ]);
  });

  test("in a strict chat a failure fails the generation", async () => {
    const chat = await chatWithPrompt("<% oops %>", { settings: { strict: true } });
    await expect(reply(chat)).rejects.toMatchObject({ code: "macro_failed" });
  });

  test("checking a file finds syntax errors in both phases, and runs nothing", async () => {
    const found = await (await testEngine()).check(presetFile(["<% for (;;); %>", "<% ) %>", "\n<%% ] %%>"]));
    expect(found).toMatchObject([
      { item: "prompt-1", code: "macro_syntax", line: 1 },
      { item: "prompt-2", code: "macro_syntax", line: 2 },
    ]);
  });
});
