import { once } from "node:events";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import * as schemas from "../../../src/server/routes/replay-resources.js";
import { testServer } from "../../support/server.js";
import { chancyChat, lorePreset, play } from "./story.js";

test("each route gives what the library does, and its schema describes all of it", async () => {
  const { client, engine } = await testServer();
  const chat = await chancyChat(engine, { id: "c" });
  await chat.addMessage({ text: "A reef!" });
  const { messageId, generation } = await play(chat, "normal", "Aye.", 1);
  await play(chat, "swipe", "No.", 2);
  await chat.fork();
  await engine.presets.import(lorePreset("Other"), { id: "other" });
  const { replay } = chat;
  const cases: [path: string, schema: z.ZodType, expected: unknown][] = [
    ["timeline?to=6&last=4", z.array(schemas.stepSchema), await replay.timeline({ to: 6, last: 4 })],
    ["moment?version=6&reach=1", schemas.momentSchema, await replay.moment({ version: 6, reach: 1 })],
    ["forks", z.array(schemas.forkSchema), await replay.forks()],
    [`explain?turn=${messageId}&swipe=0`, schemas.explanationSchema, await replay.explain(generation)],
    ["diff", schemas.promptDiffSchema, await replay.diff(generation, "last")],
    [`diff?from=last&turn=${generation}`, schemas.promptDiffSchema, await replay.diff("last", generation)],
    ["blame?key=turn", schemas.historySchema, await replay.blame("turn")],
    ["variables", z.array(schemas.historySchema), await replay.variables()],
    ["verify", schemas.verificationSchema, { generations: 2, mismatches: [] }],
    ["what-if?preset=other", z.array(schemas.whatIfSchema), await replay.whatIf({ preset: "other" })],
  ];
  for (const [path, schema, expected] of cases) {
    const { body } = await client.get(`/v1/chats/c/replay/${path}`);
    expect(schema.parse(body), path).toEqual(expected);
  }
  expect(await (await client.fetch("GET", "/v1/chats/c/replay/bundle")).text()).toBe(await replay.bundle());
  expect((await client.get("/v1/chats/c/replay/explain?turn=nothing")).status).toBe(404);
  expect((await client.get("/v1/chats/c/replay/timeline?last=5000")).body.code).toBe("invalid_argument");
});

test.each([
  ["verify", "verify"],
  ["whatIf", "what-if?preset=chancy"],
  ["bundle", "bundle"],
] as const)("%s ends when its client leaves", async (method, path) => {
  const { url, engine } = await testServer();
  const chat = await chancyChat(engine, { id: "c" });
  await play(chat, "normal", "Aye.", 1);
  const [client, prototype] = [new AbortController(), Object.getPrototypeOf(chat.replay)];
  const real = prototype[method];
  const spy = vi.spyOn(prototype, method).mockImplementation(async function (this: unknown, options) {
    client.abort();
    await once((options as { signal: AbortSignal }).signal, "abort");
    return real.call(this, options);
  });
  onTestFinished(() => spy.mockRestore());
  await expect(fetch(`${url}/v1/chats/c/replay/${path}`, { signal: client.signal })).rejects.toThrow();
  await expect(spy.mock.results[0]?.value).rejects.toMatchObject({ code: "busy" });
});
