import { type EngineOptions, type Model, type ModelRequest, scriptedModel } from "../../src/index.js";
import type { ServerOptions } from "../../src/server/index.js";
import { chatWithPrompt, testEngine } from "../support/engine.js";
import { testServer } from "../support/server.js";

export const chatPath = "/v1/chats/c";

/** A server with the chat "c" between Tom and Mira, in which Tom has said hello. */
export async function servedChat(
  options: ServerOptions & Pick<EngineOptions, "model"> & { prompt?: string; dataDir?: string } = {},
) {
  const { model = scriptedModel(["Aye, it is."]), prompt = "Be Mira.", dataDir, ...serverOptions } = options;
  const engine = await testEngine({ model, dataDir });
  const chat = await chatWithPrompt(prompt, { view: engine, id: "c" });
  await chat.addMessage({ id: "m-1", text: "Hello" });
  return { ...(await testServer({ engine, ...serverOptions })), chat };
}

/** A model that says "One " and waits to be released before it says "two." */
export function heldModel(): Model & { requests: ModelRequest[]; release(): void } {
  let release = () => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  const requests: ModelRequest[] = [];
  return {
    requests,
    release,
    async *stream(request) {
      requests.push(request);
      yield { type: "text", text: "One " };
      await Promise.race([released, new Promise((resolve) => request.signal?.addEventListener("abort", resolve))]);
      request.signal?.throwIfAborted();
      yield { type: "text", text: "two." };
      yield { type: "finish", reason: "stop" };
    },
  };
}

export const brokenModel = scriptedModel(() => {
  throw new Error("it is down");
});
