import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import type { Model } from "../../src/index.js";
import { runToolLoop } from "../../src/llm/tool-loop.js";
import { hello, modelOf } from "./scene.js";

async function iterate(model: Model, texts: string[]): Promise<unknown> {
  for await (const chunk of model.stream(hello())) if (chunk.type === "text") texts.push(chunk.text);
  return undefined;
}

/** A reply whose provider the test plays by hand. The clock stands still, so only the test ends a wait. */
async function openReply(read = iterate) {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    vi.useRealTimers();
    server.close().closeAllConnections();
  });
  const model = modelOf({ baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`, model: "m" });
  const texts: string[] = [];
  const ended = read(model, texts);
  const [request, response] = (await once(server, "request")) as [NodeJS.ReadableStream, ServerResponse];
  await once(request.resume(), "end");
  response.writeHead(200, { "content-type": "text/event-stream" });
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
  /** Resolves once the other end has had the chance to read it. */
  const say = async (content: string) => {
    await new Promise((sent) =>
      response.write(`data: ${JSON.stringify({ choices: [{ delta: { content } }] })}\n\n`, sent),
    );
    for (let round = 0; round < 5; round++) await new Promise(setImmediate);
  };
  return { texts, ended, response, say };
}

test("the first words go on at once, and those that follow closely go on together", async () => {
  const { texts, ended, response, say } = await openReply();
  for (const text of ["\n", "One", " two", " three"]) await say(text);
  expect(texts).toEqual(["\n", "One"]);
  await vi.advanceTimersByTimeAsync(50);
  expect(texts).toEqual(["\n", "One", " two three"]);

  await vi.advanceTimersByTimeAsync(50);
  await say(" four");
  expect(texts.at(-1)).toBe(" four");
  await say(" five");
  response.end("data: [DONE]\n\n");
  await ended;
  expect(texts.at(-1)).toBe(" five");
});

test("text that was waiting when the stream broke is not lost", async () => {
  const { texts, ended, response, say } = await openReply();
  for (const text of ["One", " two"]) await say(text);
  response.destroy();
  await expect(ended).rejects.toThrow(/broke off/);
  expect(texts).toEqual(["One", " two"]);
});

test("a reader that leaves a stream hangs up on the provider", async () => {
  const { ended, response, say } = await openReply(async (model) => {
    for await (const chunk of model.stream(hello())) if (chunk.type === "text") return chunk.text;
    return undefined;
  });
  const closed = once(response, "close");
  await say("One");
  expect(await ended).toBe("One");
  await closed;
  expect(response.writableEnded).toBe(false);
});

test("what a listener throws ends the request, and reaches the caller as it was thrown", async () => {
  const thrown = new TypeError("The listener's own fault.");
  const { ended, response, say } = await openReply((model, texts) => {
    const onChunk = ({ text }: { text: string }) => {
      if (texts.push(text) === 2) throw thrown;
    };
    return runToolLoop(model, { ...hello(), tools: [], onChunk }).catch((error) => error);
  });
  const closed = once(response, "close");
  for (const text of ["One", " two"]) await say(text);
  await vi.advanceTimersByTimeAsync(50);
  expect(await ended).toBe(thrown);
  await closed;
});
