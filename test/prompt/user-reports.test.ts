// Faults that users have reported in other engines.
import { expect, test } from "vitest";
import { chatWithScene, say } from "../macros/scene.js";
import { bookFile, chatWithPrompt, promptTexts, reply, testEngine } from "../support/engine.js";

test.each([
  [true, ["Lore.0", "Lore.2"]],
  [false, ["Lore.0", "Lore.1", "Lore.2"]],
])("keys with a symbol or in CJK match, with whole words %s", async (wholeWords, expected) => {
  const lore = ["#gate", "ore", "灯塔"].map((key) => ({ key: [key], content: "text" }));
  const chat = await chatWithScene({ lore, settings: { lore: { wholeWords } } });
  await say(chat, "more #gate 去灯塔");
  expect((await chat.previewPrompt()).activatedLore).toEqual(expected);
});

test("two books may both use uid 0", async () => {
  const view = await testEngine();
  const books = [];
  for (const name of ["Coast", "Isle"])
    books.push((await view.lorebooks.import(bookFile({ constant: true, content: name }), { name })).id);
  const { messages, activatedLore } = await (await chatWithPrompt("", { view, books })).previewPrompt();
  expect([messages[0]?.content, activatedLore]).toEqual(["Isle\nCoast", ["Coast.0", "Isle.0"]]);
});

test("previews write nothing, and a nested placeholder runs once", async () => {
  const view = await testEngine();
  await view.globals.store.set("b", "global");
  const chat = await chatWithPrompt("{{setvar::a::{{getglobalvar::b}}}}{{incvar::n}}", { view });
  await chat.previewPrompt();
  await chat.previewPrompt();
  await reply(chat);
  expect(await chat.store.all()).toEqual({ a: "global", n: 1 });
});

test("during a swipe, {{lastMessage}} is the user's text", async () => {
  const chat = await chatWithPrompt("[{{lastMessage}}]");
  await say(chat, "Hello");
  await reply(chat);
  expect(await promptTexts(chat, "swipe")).toEqual(["[Hello]", "Hello"]);
});

test("the selected greeting's writes are the ones that count", async () => {
  const card = { first_mes: "One{{setvar::x::1}}", alternate_greetings: ["Two{{setvar::x::2}}"] };
  const chat = await chatWithScene({ card });
  const [greeting] = await chat.messages();
  const seen = [];
  for (const swipe of [0, 1, 0]) {
    await chat.selectSwipe(greeting?.id ?? "", swipe);
    seen.push(await chat.store.get("x"));
  }
  expect(seen).toEqual(["1", "2", "1"]);
});
