import { filter, firstValueFrom } from "rxjs";
import { expect, test } from "vitest";
import { chatWithPrompt, presetFile, promptTexts, reply, temporaryDir, testEngine, texts } from "../support/engine.js";

test("a reopened engine has the chat, its store and its prompt", async () => {
  const dataDir = await temporaryDir();
  const first = await testEngine({ dataDir });
  const chat = await chatWithPrompt("Turn {{incvar::turn}}", { view: first, id: "c" });
  for (let turn = 0; turn < 30; turn++) await reply(chat);
  const before = [await chat.at(), await promptTexts(chat)];
  await first.close();
  const again = await (await testEngine({ dataDir })).chats.get("c");
  expect([await again.at(), await promptTexts(again)]).toEqual(before);
});

test("importing a preset under its id reaches the next prompt, also of another engine", async () => {
  const dataDir = await temporaryDir();
  const [one, other] = [await testEngine({ dataDir }), await testEngine({ dataDir })];
  await one.presets.import(presetFile("Old"), { id: "p" });
  const chat = await one.chats.create({ preset: "p" });
  expect(await promptTexts(chat)).toEqual(["Old"]);
  expect(await other.presets.import(presetFile("New"), { id: "p" })).toMatchObject({ status: "updated" });
  expect(await promptTexts(chat)).toEqual(["New"]);
});

test("a prompt with no script and no author's regex never starts the sandbox", async () => {
  const engine = await testEngine();
  const chat = await chatWithPrompt("{{char}} {{random::a::b}} {{setvar::a::1}}", { view: engine });
  await chat.addMessage({ text: "<% 1 %>" });
  await chat.generate();
  expect(engine.stats().sandbox.starts).toBe(0);
  await promptTexts(await chatWithPrompt("<% 1 %>", { view: engine }));
  expect(engine.stats().sandbox.starts).toBeGreaterThan(0);
});

test("events$ gives what is committed after subscribing", async () => {
  const engine = await testEngine();
  const chat = await engine.chats.create({ id: "c" });
  await chat.addMessage({ text: "before" });
  const next = firstValueFrom(engine.events$.pipe(filter(({ type }) => type === "message.added")));
  await chat.addMessage({ text: "after" });
  expect(await next).toMatchObject({ kind: "chat", id: "c", version: 3, data: { message: { swipes: ["after"] } } });
});

test("closing waits for the calls under way, and refuses later ones", async () => {
  const dataDir = await temporaryDir();
  const engine = await testEngine({ dataDir });
  const chat = await engine.chats.create({ id: "c" });
  const pending = chat.addMessage({ text: "kept" });
  await engine.close();
  await pending;
  await expect(chat.messages()).rejects.toMatchObject({ code: "engine_closed" });
  expect(await texts(await (await testEngine({ dataDir })).chats.get("c"))).toEqual(["kept"]);
});

test("an unknown chat is an error that suggests the nearest, never an empty chat", async () => {
  const engine = await testEngine();
  await engine.chats.create({ id: "discord:123" });
  await expect(engine.chats.get("discord:12")).rejects.toMatchObject({ code: "chat_not_found" });
  await expect(engine.chats.find("discord:124")).rejects.toThrow('Did you mean "discord:123"?');
});
