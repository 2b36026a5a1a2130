import { hash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { stopLimits } from "../domain/generation.js";
import { ApiKey } from "./api-key.js";
import type { Connection } from "./connection.js";
import type { Model, ModelChunk, ModelRequest } from "./model.js";
import type { Body, Protocol } from "./protocol.js";
import { brokenOff, ProviderFailure } from "./provider-failure.js";
import { screened } from "./screening.js";
import { Wire } from "./wire.js";

const longestWaitMs = 60_000;
const firstBackOffMs = 500;

/** A provider's model. Its client library is loaded by the first request. */
export class RemoteModel implements Model {
  readonly #connection: Connection;
  readonly #env: NodeJS.ProcessEnv;
  /** What had to be left out of a request with these very settings, so that one preset cannot spoil another's. */
  readonly #refused = new LRUCache<string, string[]>({ max: 256, ttl: 3_600_000 });
  #protocol: Promise<Protocol> | undefined;

  constructor(connection: Connection, env: NodeJS.ProcessEnv) {
    this.#connection = connection;
    this.#env = env;
  }

  async *stream(request: ModelRequest): AsyncGenerator<ModelChunk> {
    const connection = this.#connection;
    const { signal, toolChoice } = request;
    const stop = request.samplers.stop?.filter(({ length }) => length <= stopLimits.length).slice(0, stopLimits.count);
    const samplers = { ...request.samplers, stop };
    const key = new ApiKey(connection, this.#env);
    this.#protocol ??= loadProtocol(connection);
    const protocol = await this.#protocol;
    const prefill = (connection.prefill ?? connection.provider === "anthropic") ? samplers.prefill : undefined;
    const bodyWithout = protocol.prepare({ ...request, samplers: { ...samplers, prefill } });
    const shape = [samplers, toolChoice, request.tools?.length, request.messages.at(-1)?.role];
    const settings = hash("sha256", JSON.stringify(shape));
    const without = new Set(this.#refused.get(settings));

    for (let retries = 0; ; ) {
      const body = bodyWithout(without);
      let answered = false;
      try {
        for await (const chunk of this.#attempt(protocol, body, key, { ...request, samplers })) {
          if (!answered && chunk.type !== "receipt") {
            answered = true;
            if (without.size > 0) this.#refused.set(settings, [...without], { noUpdateTTL: true });
            // The limit is still sent, under its other name.
            yield { type: "receipt", dropped: [...without].filter((name) => name !== "max_tokens") };
            // The reply goes on inside a think span that the prefill opened.
            if (!without.has("prefill") && opensThought(prefill)) yield { type: "text", text: "<think>" };
          }
          yield chunk;
        }
        return;
      } catch (error) {
        signal?.throwIfAborted();
        const failure = ProviderFailure.ofError(error);
        const refused = answered ? undefined : refusedSetting(failure, protocol, body, without, bodyWithout);
        if (refused) {
          without.add(refused);
          continue;
        }
        const wait = failure.retryAfterMs ?? firstBackOffMs * 2 ** Math.min(retries, 5) * (1 - Math.random() / 4);
        // What was streamed cannot be taken back, so only an attempt that gave nothing is made again.
        if (answered || !failure.passing || retries >= connection.retries || wait > longestWaitMs) {
          throw failure.forCaller(connection, key.redact, retries);
        }
        await sleep(wait, undefined, { signal }).catch(() => signal?.throwIfAborted());
        yield { type: "receipt", retries: ++retries };
      }
    }
  }

  async *#attempt(protocol: Protocol, body: Body, key: ApiKey, { signal, samplers }: ModelRequest) {
    const { provider, timeoutMs, body: overrides } = this.#connection;
    const headers =
      provider === "anthropic"
        ? { "anthropic-version": "2023-06-01", ...key.header("x-api-key") }
        : key.header("authorization", "Bearer ");
    const fields = Object.entries({ ...body, ...overrides }).filter(([, value]) => value !== null);
    const wire = new Wire(headers, timeoutMs, signal);
    try {
      for await (const chunk of screened(protocol.send(Object.fromEntries(fields), wire), key, samplers.stop)) {
        yield chunk;
        if (chunk.type === "finish") return;
      }
      throw brokenOff();
    } catch (error) {
      throw wire.signal.aborted ? wire.signal.reason : error;
    } finally {
      wire.close();
    }
  }
}

async function loadProtocol(connection: Connection): Promise<Protocol> {
  if (connection.provider === "anthropic") return (await import("./anthropic.js")).anthropicProtocol(connection);
  return (await import("./openai.js")).openAiProtocol(connection);
}

function opensThought(prefill = ""): boolean {
  return prefill.lastIndexOf("<think>") > prefill.lastIndexOf("</think>");
}

/** Presets carry every sampler, and which ones a model takes changes with each release. Its refusal says which. */
function refusedSetting(
  failure: ProviderFailure,
  { optional }: Protocol,
  body: Body,
  without: ReadonlySet<string>,
  bodyWithout: (without: ReadonlySet<string>) => Body,
): string | undefined {
  if (failure.kind !== "rejected") return undefined;
  const sent = JSON.stringify(body);
  const wasSent = (name: string) => JSON.stringify(bodyWithout(new Set([...without, name]))) !== sent;
  return Object.entries(optional).find(([name, pattern]) => pattern.test(failure.quote) && wasSent(name))?.[0];
}
