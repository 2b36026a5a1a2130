import { onAbort } from "../../domain/abort.js";
import { defaultOwner } from "../../domain/asset.js";
import { LorelogError } from "../../domain/errors.js";
import { addUsage, type Ceilings, type Usage } from "../../domain/generation.js";
import { randomId } from "../../domain/random-id.js";
import { checkedVectors } from "../../llm/embeddings.js";
import type { Model, ModelRequest } from "../../llm/model.js";
import type { ConnectionChoice, Route } from "../../llm/models.js";
import type { Emit } from "../../llm/protocols/protocol.js";
import { type Read, readOf, streamOf } from "../../llm/reading.js";
import type { Attachment } from "../decision.js";
import { lowerCeilings, lowest } from "../generation/room.js";
import type { Runtime } from "../runtime.js";
import type { Account } from "./accounts.js";
import { Bill } from "./bill.js";
import { countInput, type Ending, endingOf, Tally, worstCase } from "./tally.js";

/** Who wants a model, and what for. */
export interface ModelUse extends ConnectionChoice {
  /** Absent for the administrator, whose calls are billed to the default owner. */
  owner: string | undefined;
  /** One word, for the ledger. */
  purpose: string;
  generationId?: string;
  /** In place of a connection. */
  model?: Model;
  /** The work is on a chat in the log, so an owner who has nothing there afterwards has been purged. */
  stored?: boolean;
}

/** A prompt that was built within the ceilings, with its tokens if they have been counted. */
export type Counted = Pick<ModelRequest, "messages" | "maxResponse" | "samplers"> & { tokens?: number };
type InputCount = () => Promise<number>;

/** A budget needs a limit to reserve, also from a preset that sets none. */
const unsetReplyLimit = 4096;
/** Another connection would refuse the same text, and a prompt that is too long has another cure, as has one of the wrong kind. */
const finalFailures = ["model_refused", "context_overflow", "preset_mismatch"];

/** Runs work with a metered model, and records its calls when the work is over. */
export async function withModel<T>(runtime: Runtime, use: ModelUse, work: (model: Meter) => Promise<T>): Promise<T> {
  const meter = await Meter.open(runtime, use);
  try {
    return await work(meter);
  } finally {
    await meter.close();
  }
}

/**
 * The one way to a model. It chooses a connection that the owner's plan allows, holds each request to the plan's
 * ceilings, reserves it where a budget applies, turns to the fallbacks, and notes every request for the ledger.
 */
export class Meter implements Model {
  readonly stream = streamOf((request, take) => this.#read(request, take));
  readonly #runtime: Runtime;
  readonly #use: ModelUse;
  readonly #account: Account;
  readonly #bill: Bill;
  readonly #tallies = new Map<Tally, Promise<boolean>>();
  /** The first is asked first. One that has failed is dropped, so a tool loop stays with whichever answered. */
  #routes: readonly [Route, ...Route[]];
  #counted: Counted | undefined;
  /** The next request's, when that was reserved ahead. */
  #ahead: Tally | undefined;
  #usage: Usage | undefined;

  /** It changes nothing, so a meter that is never used need not be closed. */
  static async open(runtime: Runtime, use: ModelUse): Promise<Meter> {
    return new Meter(runtime, use, await runtime.accounts.account(use.owner ?? defaultOwner, use.stored));
  }

  private constructor(runtime: Runtime, use: ModelUse, account: Account) {
    this.#runtime = runtime;
    this.#use = use;
    this.#account = account;
    this.#bill = new Bill(account);
    this.#routes = use.model ? [{ model: use.model }] : runtime.models.routes(use, use.owner, account.limits);
  }

  /** The connection that answered, or that will be asked. */
  get connection(): string | undefined {
    return this.#routes[0].name;
  }

  /** What a prompt for this model must be built within. */
  get ceilings(): Ceilings {
    return lowerCeilings(this.#account.limits, { maxContext: this.#routes[0].contextSize });
  }

  /** What counts a prompt for this model, unless the default does. */
  get tokenizer(): Route["tokenizer"] {
    return this.#routes[0].tokenizer;
  }

  /** Of the calls that have been finished, estimates included. */
  get usage(): Usage | undefined {
    return this.#usage;
  }

  /** Throws if a budget has no room for this prompt now, or, given none, for any. It holds nothing. */
  async check(prompt?: Counted): Promise<void> {
    const [route] = this.#routes;
    if (!this.#account.budgeted || route.ownKey) return;
    const input = prompt ? await countInput(prompt, prompt.tokens) : 1;
    const output = prompt ? (this.#limited(route, prompt).maxOutput ?? 0) : 1;
    await this.#account.check(worstCase(input, output, route.prices));
  }

  /** Reserves the first request of a turn, so that a refusal comes before its caller is told of a start. */
  async expect(request: ModelRequest & Counted): Promise<void> {
    this.#counted = request;
    const [route] = this.#routes;
    this.#ahead = await this.#begin(route, this.#limited(route, request), this.#inputOf(request));
  }

  async #read(request: ModelRequest, take: Emit): Promise<void> {
    const input = this.#inputOf(request);
    await this.#requireRoom(input);
    for (;;) {
      const [route, ...fallbacks] = this.#routes;
      const limited = this.#limited(route, request);
      const tally = this.#ahead ?? (await this.#begin(route, limited, input));
      this.#ahead = undefined;
      try {
        return await this.#call(readOf(route.model), limited, tally, take);
      } catch (error) {
        const { code = "" } = endingOf(error);
        if (tally.answered || request.signal?.aborted || finalFailures.includes(code)) throw error;
        const needed = fallbacks.length > 0 ? (await input()) + request.maxResponse : 0;
        const isText = request.format === "text";
        const [next, ...rest] = fallbacks.filter(
          ({ contextSize = needed, completesText = isText }) => contextSize >= needed && completesText === isText,
        );
        if (!next) throw error;
        this.#routes = [next, ...rest];
      }
    }
  }

  /** One vector for each text. No fallback is asked, since another model's vectors could not be compared with them. */
  async embeddings(texts: readonly string[], signal: AbortSignal): Promise<number[][]> {
    const [route] = this.#routes;
    const embed = route.model.embed?.bind(route.model);
    if (!embed)
      throw new LorelogError("invalid_argument", `The connection "${route.name}" makes no embeddings. Name another.`);
    let vectors: number[][] = [];
    const read: Read = async (_, take) => {
      const { model, usage, ...answer } = await embed({ texts, signal });
      take({ type: "receipt", model, usage });
      vectors = checkedVectors(answer.vectors, texts.length);
    };
    const messages = texts.map((content) => ({ role: "user" as const, content }));
    const request = { messages, maxResponse: 0, samplers: {}, signal };
    const tally = await this.#begin(route, request, this.#inputOf(request));
    await this.#call(read, request, tally, () => {});
    return vectors;
  }

  /**
   * Ends the calls, for a command that is to record them with its own events, at no further commit. `verdict` is
   * what became of the last answer, if that was not to be used.
   */
  async finish(verdict?: Ending): Promise<Attachment> {
    const last = [...this.#tallies.keys()].at(-1);
    for (const tally of this.#tallies.keys()) tally.end({ outcome: "cancelled" });
    if (last && verdict && verdict.outcome !== "cancelled" && last.ending?.outcome !== "failed") last.ending = verdict;
    await this.#collect();
    return this.#bill;
  }

  /** Records the calls that no command has. */
  async close(): Promise<void> {
    await this.finish();
    await this.#bill.record();
  }

  #inputOf(request: ModelRequest): InputCount {
    let counting: Promise<number> | undefined;
    const counted = request.messages === this.#counted?.messages ? this.#counted.tokens : undefined;
    return () => (counting ??= countInput(request, counted));
  }

  async #begin(route: Route, request: ModelRequest, input: InputCount): Promise<Tally> {
    const { owner = defaultOwner, purpose, generationId } = this.#use;
    const { name: connection, ownKey, prices } = route;
    const call = { id: randomId(), owner, purpose, generationId, startedAt: this.#runtime.clock(), connection, ownKey };
    // A caller who gave up may have closed the meter already, and nothing would settle a later reservation.
    request.signal?.throwIfAborted();
    const tally = new Tally(call, input, prices);
    const reserving = this.#reserve(route, request, tally, input);
    this.#tallies.set(
      tally,
      reserving.then(Boolean, () => false),
    );
    await reserving;
    return tally;
  }

  async #call(read: Read, request: ModelRequest, tally: Tally, take: Emit): Promise<void> {
    const { signal } = request;
    // A model that ignores the signal would never let this go on.
    const unlink = onAbort(signal, () => tally.end({ outcome: "cancelled" }));
    try {
      signal?.throwIfAborted();
      tally.sent();
      let filtered = false;
      await read(request, (chunk) => {
        tally.add(chunk);
        filtered ||= chunk.type === "finish" && chunk.reason === "content_filter";
        take(chunk);
      });
      tally.end({ outcome: "completed" });
      if (filtered && !signal?.aborted) tally.ending = { outcome: "refused", code: "model_refused" };
    } catch (error) {
      tally.end(endingOf(error));
      throw error;
    } finally {
      unlink();
    }
  }

  async #reserve(route: Route, { maxOutput = 0 }: ModelRequest, { id }: Tally, input: InputCount) {
    if (!this.#account.budgeted || route.ownKey) return true;
    // The earlier calls of a tool loop give back what they did not need.
    await this.#collect();
    await this.#bill.record();
    await this.#account.reserve(id, worstCase(await input(), maxOutput, route.prices));
    return true;
  }

  /** Moves the calls that have ended to the bill. One that got no reservation was never made. */
  async #collect(): Promise<void> {
    for (const [tally, reserved] of [...this.#tallies]) {
      if (!tally.ending || !this.#tallies.delete(tally) || !(await reserved)) continue;
      const timed = await tally.entry();
      const { owner: _, ms, firstTokenMs, ...call } = timed;
      this.#bill.add({ ...call, ms: Math.round(ms), firstTokenMs: firstTokenMs && Math.round(firstTokenMs) });
      this.#usage = addUsage(this.#usage, call.usage);
      this.#runtime.modelCalls$.next(timed);
    }
  }

  /** Under a budget, a request may not produce more than was reserved for it. */
  #limited(route: Route, request: ModelRequest): ModelRequest {
    const { budgeted, limits } = this.#account;
    if (limits.maxResponse === undefined && !(budgeted && !route.ownKey)) return request;
    const asked = request.maxResponse > 0 ? request.maxResponse : (limits.maxResponse ?? unsetReplyLimit);
    const limited = { ...request, maxResponse: lowest(asked, limits.maxResponse) as number };
    return { ...limited, maxOutput: lowest(route.mostOutput?.(limited) ?? limited.maxResponse, limits.maxResponse) };
  }

  /** What was not built cannot be trimmed. The results of a turn's tools come on top of a full prompt. */
  async #requireRoom(input: InputCount): Promise<void> {
    const { maxContext } = this.#account.limits;
    if (maxContext === undefined || this.#counted || (await input()) <= maxContext) return;
    const message = `The request needs ${await input()} tokens, and the plan allows ${maxContext}. Send less, or change the plan.`;
    throw new LorelogError("prompt_too_large", message);
  }
}
