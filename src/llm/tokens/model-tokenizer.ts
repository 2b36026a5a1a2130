import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { messageOf } from "../../domain/errors.js";
import { ThreadPool } from "../../domain/thread-pool.js";
import { ApiKey } from "../api-key.js";
import type { Connection } from "../connection.js";
import { ConnectionError, ProviderFailure } from "../provider-failure.js";
import { Wire } from "../wire.js";
import { countsIn, joinTexts } from "./joined-texts.js";
import { type TokenizeRoute, tokenizeRoutes } from "./tokenize-routes.js";

/** A server may be started again with another model, so no count is trusted for long. */
const countLifeMs = 3_600_000;

const threads = new ThreadPool<{ file: string; texts: readonly string[] }, number[]>(
  new URL("../../../dist/llm/tokens/file-worker.js", import.meta.url),
  { maxThreads: 1, idleTimeout: 600_000 },
);

const keyOf = (text: string) => hash("sha1", text, "base64");

function* batchesOf(texts: readonly string[], most: number): Generator<string[]> {
  let batch: string[] = [];
  let size = 0;
  for (const text of texts) {
    if (batch.length > 0 && size + text.length > most) {
      yield batch;
      [batch, size] = [[], 0];
    }
    batch.push(text);
    size += text.length;
  }
  if (batch.length > 0) yield batch;
}

/** A tokenizer that is slow to ask, and so is asked for many texts at once. */
export interface BatchTokenizer {
  known(text: string): number | undefined;
  /** Makes the texts known. */
  count(texts: readonly string[]): Promise<void>;
}

/** The tokenizer that a connection names. It keeps counts by the hash of their text, and so holds no text. */
export class ModelTokenizer implements BatchTokenizer {
  readonly #connection: Connection;
  readonly #source: NonNullable<Connection["tokenizer"]>;
  readonly #env: NodeJS.ProcessEnv;
  readonly #counts = new LRUCache<string, number>({ max: 100_000, ttl: countLifeMs });

  constructor(connection: Connection, source: NonNullable<Connection["tokenizer"]>, env: NodeJS.ProcessEnv) {
    this.#connection = connection;
    this.#source = source;
    this.#env = env;
  }

  known(text: string): number | undefined {
    return this.#counts.get(keyOf(text));
  }

  /** Counts the texts with as few requests as their length allows. `ownKey` is a user's. */
  async count(texts: readonly string[], ownKey?: string): Promise<void> {
    const source = this.#source;
    const counts = await ("file" in source
      ? this.#byFile(source.file, texts)
      : this.#byRoute(tokenizeRoutes[source.server], texts, ownKey));
    for (const [index, text] of texts.entries()) this.#counts.set(keyOf(text), counts[index]);
  }

  async #byFile(file: string, texts: readonly string[]): Promise<number[]> {
    return threads
      .inTurn((pool) => pool.run({ file, texts }))
      .catch((error) => {
        const advice = `Reading ${file} failed (${messageOf(error).slice(0, 200)}). Give it the model's tokenizer.json.`;
        throw new ConnectionError(
          "model_failed",
          `The connection "${this.#connection.name}" has no usable tokenizer.`,
          advice,
        );
      });
  }

  async #byRoute(route: TokenizeRoute, texts: readonly string[], ownKey?: string): Promise<number[]> {
    const key = new ApiKey(this.#connection, this.#env, ownKey);
    const counts: number[] = [];
    for (const batch of batchesOf(texts, route.batch)) {
      const together = countsIn(await this.#tokenize(route, joinTexts(batch), key), batch.length);
      for (const [index, text] of batch.entries()) {
        counts.push(together?.[index] ?? (await this.#tokenize(route, text, key)).length);
      }
    }
    return counts;
  }

  async #tokenize({ path, body, field }: TokenizeRoute, text: string, key: ApiKey): Promise<unknown[]> {
    const connection = this.#connection;
    const wire = new Wire({ ...key.header(), ...connection.headers }, connection.timeoutMs);
    try {
      const answer = await wire.ask(connection.baseUrl.replace(/\/v1$/, "") + path, body(text, connection.model));
      const tokens = answer?.[field];
      if (Array.isArray(tokens) && tokens.length > 0) return tokens;
      throw new ProviderFailure("garbled", "listed no tokens");
    } catch (error) {
      const failure = ProviderFailure.ofError(wire.signal.aborted ? wire.signal.reason : error);
      failure.message += ` when asked to count tokens at ${path}`;
      throw failure.forCaller(connection, key.redact, 0);
    } finally {
      wire.close();
    }
  }
}
