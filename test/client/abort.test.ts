// Node's fetch follows a Request's signal only while that Request lives, so each test collects garbage before it aborts.
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { setImmediate } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { describe, expect, onTestFinished, test } from "vitest";
import { type ClientOptions, createClient } from "../../src/client/index.js";

setFlagsFromString("--expose-gc");
const gc: () => void = runInNewContext("gc");
setFlagsFromString("--no-expose-gc");

async function collectGarbage(): Promise<void> {
  // A weak reference holds until the task that made it has ended.
  await setImmediate();
  gc();
}

/** A client of a server that answers only as far as the test does. */
async function stalled(options: Partial<ClientOptions>) {
  const server = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  const client = createClient({ url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, ...options });
  const asked = once(server, "request").then(([, response]) => response as ServerResponse);
  return { client, asked, leaving: new AbortController() };
}

async function streaming(options: Partial<ClientOptions>) {
  const { client, asked, leaving } = await stalled(options);
  const events = client.events({ signal: leaving.signal });
  const first = events.next();
  const response = await asked;
  response.write("data: {}\n\n");
  await first;
  await collectGarbage();
  return { events, leaving, closed: once(response, "close").then(() => response.writableEnded) };
}

const plain = { "a fixed token": { token: "secret" }, "a token function": { token: () => "secret" } };
const copying = { "a fetch that copies its request": { fetch: (request: Request) => fetch(new Request(request)) } };

describe.each(Object.entries({ ...plain, ...copying }))("with %s, a stream hangs up", (_, options) => {
  test("when its signal aborts", async () => {
    const { events, leaving, closed } = await streaming(options);
    const next = events.next();
    leaving.abort();
    await expect(next).rejects.toMatchObject({ name: "AbortError" });
    expect(await closed).toBe(false);
  });

  test("when its reader leaves", async () => {
    const { events, closed } = await streaming(options);
    await events.return(undefined);
    expect(await closed).toBe(false);
  });
});

describe.each(Object.entries(plain))("with %s, a signal ends", (_, options) => {
  test("a stream that has no answer yet", async () => {
    const { client, asked, leaving } = await stalled(options);
    const first = client.events({ signal: leaving.signal }).next();
    await asked;
    await collectGarbage();
    leaving.abort();
    await expect(first).rejects.toMatchObject({ name: "AbortError" });
  });

  test("a call's body", async () => {
    const { client, asked, leaving } = await stalled(options);
    const call = client.GET("/v1/usage", { signal: leaving.signal, parseAs: "stream" });
    (await asked).write("{");
    const body = new Response((await call).data).text();
    await collectGarbage();
    leaving.abort();
    await expect(body).rejects.toMatchObject({ name: "AbortError" });
  });
});
