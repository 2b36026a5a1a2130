import { hash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { LorelogError } from "../domain/errors.js";
import { soughtStops } from "../domain/generation.js";
import { unclosedMark } from "../domain/reasoning.js";
import { ApiKey } from "./api-key.js";
import { attemptOf } from "./attempt.js";
import type { Connection } from "./connection.js";
import { fetchEmbeddings } from "./embeddings.js";
import { type KnownModel, knownModel } from "./known-models.js";
import type { Embedded, ModelChunk, ModelMessage, ModelRequest } from "./model.js";
import type { Attempt, Emit, Protocol } from "./protocols/protocol.js";
import { brokenOff, ProviderFailure } from "./provider-failure.js";
import { type Provider, providers } from "./providers.js";
import { type Lessons, learnFrom, unreported } from "./refusals.js";
import { screen } from "./screening.js";
import { readEvents } from "./server-events.js";
import { Wire } from "./wire.js";

const longestWaitMs = 60_000;
const firstBackOffMs = 500;

/** What an answer hands to the next round of its tool loop, so that nothing earlier in the conversation changes. */
interface Round {
  source: RemoteModel;
  /** The answer as the protocol read it. */
  turn: unknown;
  prefill: string | undefined;
  lessons: Lessons;
}

/** A provider's model. Its protocol is loaded by the first request. */
export class RemoteModel {
  readonly #connection: Connection;
  readonly #env: NodeJS.ProcessEnv;
  readonly #provider: Provider;
  readonly #known: KnownModel;
  /** What was learned from requests with these very settings, so that one preset cannot spoil another's. */
  readonly #lessons = new LRUCache<string, Lessons>({ max: 256, ttl: 3_600_000 });
  #protocol: Promise<Protocol> | undefined;

  constructor(connection: Connection, env: NodeJS.ProcessEnv) {
    this.#connection = connection;
    this.#env = env;
    this.#provider = providers[connection.provider];
    this.#known = { ...(knownModel(connection.model) ?? this.#provider.newModels), ...this.#provider.models };
  }

  get completesText(): boolean {
    return this.#provider.completesText ?? false;
  }

  /** The most tokens that a request may produce, with the room that is added for thinking. */
  mostOutput(given: ModelRequest): number {
    const request = this.#resumed(given, undefined);
    const { limit, samplers } = this.#attemptOf(request, this.#lessons.get(shapeOf(request)) ?? {});
    const [least = 0] = (samplers.reasoningEffort && this.#known.budget) || [];
    return limit > least ? limit : limit + least;
  }

  /** `ownKey` is a user's, in place of the connection's. */
  async read(given: ModelRequest, take: Emit, ownKey?: string): Promise<void> {
    const connection = this.#connection;
    checkFormat(connection, given);
    const key = new ApiKey(connection, this.#env, ownKey);
    this.#protocol ??= this.#provider.load({ model: connection.model, cache: connection.cache, known: this.#known });
    const protocol = await this.#protocol;
    const earlier = given.messages.map((message) => this.#roundOf(message)).findLast(Boolean);
    const request = this.#resumed(given, earlier);
    const { signal } = request;
    const shape = shapeOf(request);
    let lessons = earlier?.lessons ?? this.#lessons.get(shape) ?? {};

    for (let retries = 0; ; ) {
      const attempt = this.#attemptOf(request, lessons);
      const seen = new Set<ModelChunk["type"]>();
      const pass = (chunk: ModelChunk) => {
        if (chunk.type === "receipt") return take(chunk);
        if (seen.size === 0) {
          if (Object.keys(lessons).length > 0) this.#lessons.set(shape, lessons, { noUpdateTTL: true });
          const dropped = this.completesText && attempt.tools?.length ? { ...lessons, tools: null } : lessons;
          for (const first of opening(protocol, attempt, dropped)) take(first);
        }
        seen.add(chunk.type);
        if (chunk.type !== "finish") return take(chunk);
        const onlyThought = chunk.reason === "length" && !seen.has("text") && !seen.has("tool-call");
        if (onlyThought) this.#lessons.set(shape, { thinking_room: "needed", ...lessons });
        const round: Round = { source: this, turn: chunk.providerState, prefill: request.samplers.prefill, lessons };
        take({ ...chunk, providerState: round });
      };
      try {
        return await this.#send(protocol, attempt, key, request, pass);
      } catch (error) {
        signal?.throwIfAborted();
        const failure = ProviderFailure.ofError(error);
        // What was streamed cannot be taken back, so only an attempt that gave nothing is made again.
        const answered = seen.size > 0;
        const learned = answered ? undefined : this.#learn(protocol, failure, request, lessons);
        if (learned) {
          lessons = learned;
          continue;
        }
        const wait = failure.retryAfterMs ?? firstBackOffMs * 2 ** Math.min(retries, 5) * (1 - Math.random() / 4);
        if (answered || !failure.passing || retries >= connection.retries || wait > longestWaitMs) {
          const told = failure.forCaller(connection, key.redact, retries);
          throw ownKey !== undefined && told.code === "model_unauthorized" ? ownKeyRefused(connection) : told;
        }
        await sleep(wait, undefined, { signal }).catch(() => signal?.throwIfAborted());
        take({ type: "receipt", retries: ++retries });
      }
    }
  }

  embed({ texts, signal }: { texts: readonly string[]; signal?: AbortSignal }): Promise<Embedded> {
    return fetchEmbeddings(this.#connection, this.#env, texts, signal);
  }

  /** Another model's signatures would be refused, so its answers go back as plain text and calls. */
  #roundOf(message: ModelMessage): Round | undefined {
    const round = "toolCalls" in message ? (message.providerState as Round | undefined) : undefined;
    return round?.source === this ? round : undefined;
  }

  /** The request with each earlier answer as the protocol read it, and with the prefill that the first one had. */
  #resumed(request: ModelRequest, earlier: Round | undefined): ModelRequest {
    const messages = request.messages.map((message) =>
      "toolCalls" in message ? { ...message, providerState: this.#roundOf(message)?.turn } : message,
    );
    const prefills = this.#connection.prefill ?? this.#provider.prefill;
    const { prefill, continuationPrefix, ...samplers } = request.samplers;
    const start = prefills && { prefill: earlier ? earlier.prefill : prefill, continuationPrefix };
    return { ...request, messages, samplers: { ...samplers, ...start } };
  }

  #attemptOf(request: ModelRequest, lessons: Lessons): Attempt {
    const postProcessing = this.#connection.postProcessing ?? this.#provider.postProcessing ?? "none";
    // What is known of a model's name is about its maker's chat API.
    if (request.format === "text") return attemptOf(request, { known: {}, postProcessing: "none", lessons });
    return attemptOf(request, { known: this.#known, postProcessing, lessons });
  }

  #learn(
    protocol: Protocol,
    { kind, quote }: ProviderFailure,
    request: ModelRequest,
    lessons: Lessons,
  ): Lessons | undefined {
    if (kind !== "rejected" && kind !== "overflow") return undefined;
    const bodyWith = (tried: Lessons) => JSON.stringify(protocol.body(this.#attemptOf(request, tried)));
    const sent = bodyWith(lessons);
    // Of a request that is too long, only the room for thinking can go.
    return learnFrom(kind === "overflow" ? "context" : quote, lessons, (tried) => bodyWith(tried) !== sent);
  }

  async #send(protocol: Protocol, attempt: Attempt, key: ApiKey, { signal, samplers }: ModelRequest, take: Emit) {
    const [provider, connection] = [this.#provider, this.#connection];
    const plain = protocol.body(attempt);
    const body = (connection.cache !== "off" && protocol.withCacheMarks?.(plain)) || plain;
    const fields = Object.entries({ ...body, ...connection.body }).filter(([, value]) => value !== null);
    const headers = { ...provider.headers, ...key.header(provider.keyHeader), ...connection.headers };
    const wire = new Wire(headers, connection.timeoutMs, signal);
    const screened = screen(key, soughtStops(samplers.stop));
    let finished = false;
    const pass = (read: ModelChunk) => {
      for (const chunk of finished ? [] : screened(read)) {
        // The first words are never held back.
        wire.joins ||= "text" in chunk && chunk.text.trim() !== "";
        finished = chunk.type === "finish";
        take(chunk);
      }
      // A stop string finishes an answer that is still coming.
      if (finished) wire.close();
    };
    try {
      await readEvents(
        (onPiece) => wire.post(connection.baseUrl + protocol.path, Object.fromEntries(fields), onPiece),
        (emit) => protocol.read(emit, attempt),
        pass,
      );
      if (!finished) throw brokenOff();
    } catch (error) {
      if (!finished) throw wire.signal.aborted ? wire.signal.reason : error;
    } finally {
      wire.close();
    }
  }
}

/** This one is the user's to mend, and no alarm for the operator. */
function ownKeyRefused({ name }: Connection): LorelogError {
  const message = `The connection "${name}" refused the key that came with the request. Check the key and its credit.`;
  return new LorelogError("model_unauthorized", message, { lasting: true });
}

function checkFormat({ name, provider }: Connection, { format }: ModelRequest): void {
  if ((format === "text") === Boolean(providers[provider].completesText)) return;
  const message =
    format === "text"
      ? `The connection "${name}" takes chat messages, but the chat is bound to text-completion templates. Bind it to a chat-completion preset, or use a text-completion connection.`
      : `The connection "${name}" completes text, but this prompt is made of chat messages. Bind the chat to a master file (instruct and context templates), or use a chat-completion connection.`;
  throw new LorelogError("preset_mismatch", message);
}

/** What goes before the first piece of an answer. */
function* opening(protocol: Protocol, attempt: Attempt, lessons: Lessons): Generator<ModelChunk> {
  yield { type: "receipt", dropped: Object.keys(lessons).filter((name) => !unreported.has(name)) };
  // The reply goes on inside a think span that the prefill opened.
  const mark = attempt.rounds.length === 0 && unclosedMark(attempt.samplers.prefill ?? "");
  if (mark && protocol.continues(attempt)) yield { type: "text", text: mark.open };
}

/** All of a request that a refusal can depend on, but for its text. */
function shapeOf({ samplers, maxResponse, toolChoice, tools, messages }: ModelRequest): string {
  const shape = [
    { ...samplers, stop: soughtStops(samplers.stop) },
    maxResponse,
    toolChoice,
    tools?.length,
    messages.at(-1)?.role,
  ];
  return hash("sha256", JSON.stringify(shape));
}
