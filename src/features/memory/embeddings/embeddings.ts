import { anySignal, untilAborted } from "../../../domain/abort.js";
import { Cache } from "../../../domain/cache.js";
import type { Diagnostic } from "../../../domain/diagnostic.js";
import { LorelogError } from "../../../domain/errors.js";
import { pause } from "../../../domain/time-slice.js";
import { changeChat } from "../../../engine/chat/command.js";
import { settingsOf } from "../../../engine/chat/prompt-input.js";
import type { ChatState } from "../../../engine/chat/state.js";
import type { Preparation, Turn } from "../../../engine/generation/feature.js";
import { reasonOf } from "../../../engine/generation/handle.js";
import { withModel } from "../../../engine/metering/meter.js";
import type { Runtime } from "../../../engine/runtime.js";
import { vectorTable } from "../../../projections/memory.js";
import { loreSubjects, messageSubjects, type Subject } from "./subjects.js";
import { cosine, decodeVector, encodeVector, type Vector } from "./vectors.js";

/** Every turn compares the latest messages with this many. Older ones are recalled by their words alone. */
const reach = 2000;
/** What one turn asks for. The rest of a long chat or a large book follows in later turns. */
const batchSize = 64;
/** The reply waits for this, so it is short. */
const timeoutMs = 5000;
const restMs = 30_000;
/** SillyTavern's defaults. */
const [threshold, mostLore] = [0.25, 5];
/** The share that the latest message and the one before it have in a similarity. */
const shares = [0.8, 0.2];

/** Asks for the embeddings that a turn lacks, and compares those that the chat has stored. */
export class Embeddings {
  readonly #runtime: Runtime;
  /** By chat, and then by digest. */
  readonly #decoded = new Cache<string, { vectors: Map<string, Vector>; bytes: number }>(({ bytes }) => bytes);
  readonly #failures = new Cache<string, { connection: string; reason: string; until: number }>(() => 2000);

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  async prepare(turn: Turn, state: ChatState): Promise<Preparation | undefined> {
    if ((this.#failure(state)?.until ?? 0) > state.now()) return undefined;
    const model = this.#model(state);
    const lore = await loreSubjects(state, model);
    const recalls = settingsOf(state.setup).memory.recallTokens > 0;
    if (!recalls && lore.length === 0) return undefined;
    // A swipe compares the messages before the last.
    const latest = shares.length + 1;
    const messages = await messageSubjects(state, model, recalls ? reach : latest);
    const view = await state.view("memory");
    const missing = new Map<string, string>();
    for (const { digest, text } of [...messages.slice(0, latest), ...lore, ...messages.slice(latest)]) {
      await pause();
      if (view.get(vectorTable, digest) === undefined && missing.set(digest, text).size === batchSize) break;
    }
    return missing.size > 0 ? { work: () => this.#fetch(turn, state, missing) } : undefined;
  }

  diagnostics(state: ChatState): Diagnostic[] {
    const failure = this.#failure(state);
    const message = `The embeddings could not be had, so words alone were used. ${failure?.reason}`;
    return failure ? [{ code: "memory_embeddings_failed", severity: "warn", message }] : [];
  }

  /** The ids of the `vectorized` entries that are nearest to the latest messages. */
  async similarLore(state: ChatState): Promise<string[]> {
    return (await this.#nearest(state, await loreSubjects(state, this.#model(state)))).slice(0, mostLore);
  }

  /** The ids of the messages before this one that are near to the latest ones, nearest first. */
  async similarMessages(state: ChatState, oldestSent: string): Promise<string[]> {
    const addedAt = (id: string) => state.messages.row(id)?.body.added ?? 0;
    const end = addedAt(oldestSent);
    const subjects = await messageSubjects(state, this.#model(state), reach);
    return this.#nearest(
      state,
      subjects.filter(({ id }) => addedAt(id) < end),
    );
  }

  forget(): void {
    this.#decoded.clear();
    this.#failures.clear();
  }

  /** Two connections to one model share their vectors. A host's own model is known by its connection's name. */
  #model({ setup }: ChatState): string {
    const { embeddings } = settingsOf(setup).memory;
    return this.#runtime.models.list().find(({ name }) => name === embeddings)?.model ?? embeddings;
  }

  #failure({ stream, setup }: ChatState) {
    const failure = this.#failures.get(stream.id);
    return failure?.connection === settingsOf(setup).memory.embeddings ? failure : undefined;
  }

  async #fetch({ stream, id, signal: caller }: Turn, state: ChatState, texts: Map<string, string>): Promise<undefined> {
    const runtime = this.#runtime;
    const connection = settingsOf(state.setup).memory.embeddings;
    const { signal, release, abort } = anySignal([caller, runtime.closing]);
    const late = () => new LorelogError("model_timeout", `The model took more than ${timeoutMs / 1000} s.`);
    const timer = setTimeout(() => abort(late()), timeoutMs);
    try {
      const use = { owner: stream.owner, purpose: "embedding", generationId: id, connection, stored: true };
      const numbers = await withModel(runtime, use, (meter) =>
        untilAborted(signal, () => meter.embeddings([...texts.values()], signal)),
      );
      const vectors = [...texts.keys()].map((digest, index): [string, string] => [
        digest,
        encodeVector(numbers[index] ?? []),
      ]);
      await changeChat(runtime, stream, () => ({ events: [{ type: "memory.embedded", data: { vectors } }] }));
      this.#failures.delete(stream.id);
    } catch (error) {
      if (caller?.aborted || runtime.closing.aborted) return;
      this.#failures.set(
        stream.id,
        { connection, reason: reasonOf(error), until: runtime.clock() + restMs },
        stream.id,
      );
    } finally {
      clearTimeout(timer);
      release();
    }
  }

  /** Nothing, unless the latest message has its vector. */
  async #nearest(state: ChatState, subjects: readonly Subject[]): Promise<string[]> {
    if (subjects.length === 0) return [];
    const latest = (await messageSubjects(state, this.#model(state), 8)).slice(0, shares.length);
    const vectors = await this.#vectors(state, [...latest, ...subjects]);
    const [first, second = first] = latest.map(({ digest }) => vectors.get(digest));
    if (!first || !second) return [];
    const near: { id: string; similarity: number }[] = [];
    for (const [index, { id, digest }] of subjects.entries()) {
      if (index % 32 === 0) await pause();
      const vector = vectors.get(digest);
      const similarity = vector
        ? (shares[0] as number) * cosine(first, vector) + (shares[1] as number) * cosine(second, vector)
        : 0;
      if (similarity >= threshold) near.push({ id, similarity });
    }
    return near.sort((a, b) => b.similarity - a.similarity).map(({ id }) => id);
  }

  async #vectors(state: ChatState, subjects: readonly Subject[]): Promise<Map<string, Vector>> {
    const view = await state.view("memory");
    const known = this.#decoded.get(state.stream.id) ?? { vectors: new Map<string, Vector>(), bytes: 0 };
    for (const { digest } of subjects) {
      const version = known.vectors.has(digest) ? undefined : view.get(vectorTable, digest);
      if (version === undefined) continue;
      await pause();
      for (const [key, text] of (await state.events.get(version, "memory.embedded")).data.vectors) {
        known.vectors.set(key, decodeVector(text));
        known.bytes += 300 + text.length;
      }
    }
    this.#decoded.set(state.stream.id, known, state.stream.id);
    return known.vectors;
  }
}
