import { expect, onTestFinished, test, vi } from "vitest";
import { type NewDraft, scriptedModel } from "../../src/index.js";
import { searchReuse } from "../../src/projections/search-reuse.js";
import { cardFile, testEngine } from "../support/engine.js";

async function draftOf(messages: NewDraft["messages"]) {
  const engine = await testEngine({ model: scriptedModel(["First", "Second"]) });
  const card = await engine.cards.import(cardFile());
  return engine.chats.draft({ card: card.id, messages });
}

test("a draft folds each of its messages once, however many follow it", async () => {
  const fold = vi.spyOn(searchReuse.on, "message.added");
  onTestFinished(() => fold.mockRestore());
  const draft = await draftOf(Array(100).fill({ text: "Hello, {{char}}" }));
  expect((await draft.previewPrompt()).messages.at(-1)?.content).toBe("Hello, Mira");
  expect(fold).toHaveBeenCalledTimes(100);
});

test("a draft honours idempotency keys", async () => {
  const draft = await draftOf([{ text: "Hello" }]);
  for (const _attempt of [1, 2]) {
    expect((await draft.addMessage({ text: "Well?" }, { idempotencyKey: "m" })).text).toBe("Well?");
    expect((await draft.generate({ idempotencyKey: "g" })).text).toBe("First");
  }
  expect((await draft.messages()).map(({ text }) => text)).toEqual(["Hello", "Well?", "First"]);
});
