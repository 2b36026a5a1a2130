import { expect, test } from "vitest";
import { cacheMemory, forgetStreams } from "../../src/domain/cache.js";
import { TokenCounter } from "../../src/prompt/token-counter.js";
import { loadTokenizer } from "../../src/prompt/tokenizer.js";
import { bookFile, chatWithPrompt, testEngine } from "../support/engine.js";

test("deleting a chat lets go of its texts, and of no other chat's, also when both were built at once", async () => {
  const engine = await testEngine();
  const chatOf = async (owner: string) => {
    const view = engine.as(owner);
    const book = await view.lorebooks.import(bookFile({ key: [`/${owner}/`], content: `{{user}} met ${owner}.` }));
    const chat = await chatWithPrompt(`{{char}} knows ${owner}.`, { view, books: [book.id] });
    await chat.addMessage({ text: `The secret of ${owner}.` });
    return chat;
  };
  const [gone, kept] = [await chatOf("ann"), await chatOf("bob")];
  forgetStreams([]);
  await Promise.all([gone.previewPrompt(), kept.previewPrompt()]);
  const built = cacheMemory().bytes;
  forgetStreams([]);
  expect(cacheMemory().bytes).toBe(built);

  await engine.operations.purge({ chat: gone.id });
  const counter = TokenCounter.of(await loadTokenizer());
  const isKnown = (text: string) => {
    const before = cacheMemory().bytes;
    counter.text(text);
    return cacheMemory().bytes === before;
  };
  expect([isKnown("The secret of ann."), isKnown("The secret of bob.")]).toEqual([false, true]);
});
