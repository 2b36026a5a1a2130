import { withDeadline } from "../../../domain/deadline.js";
import { LorelogError } from "../../../domain/errors.js";
import { randomId } from "../../../domain/random-id.js";
import { changeChat, latestChat } from "../../../engine/chat/command.js";
import { settingsOf } from "../../../engine/chat/prompt-input.js";
import type { ChatState } from "../../../engine/chat/state.js";
import { reasonOf } from "../../../engine/generation/handle.js";
import { Meter } from "../../../engine/metering/meter.js";
import type { Runtime } from "../../../engine/runtime.js";
import type { NewEvent } from "../../../events/catalogue.js";
import type { Stream } from "../../../events/stream.js";
import { memoryOf } from "../../../projections/memory.js";
import { type Job, nextJob } from "./next-job.js";
import { summaryLength, writeSummary } from "./writing.js";

export interface Run {
  /** The messages that were added up to this version have left the context. */
  left: number;
  mostCalls: number;
  /** Whether it goes ahead while the wait after a failure lasts. */
  retryNow?: boolean;
}

const timeoutMs = 180_000;
/** The wait after a failure doubles from the first to the longest. */
const retryMs = { first: 15_000, longest: 900_000 };
const mostCharacters = 40_000;
/** Of a model's context, for the instruction. */
const instructionTokens = 500;

/** Writes the summaries that are due. A claim in the chat's stream keeps two processes from writing the same one. */
export class Summariser {
  readonly #runtime: Runtime;
  readonly #running = new Map<string, Promise<unknown>>();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  isRunning({ id }: Stream): boolean {
    return this.#running.has(id);
  }

  /** Starts after this engine's earlier runs for the chat. Resolves with the number of summaries that it stored. */
  run(stream: Stream, prepare: () => Promise<Run | undefined>): Promise<number> {
    const work = async () => {
      const run = await prepare();
      let stored = 0;
      for (let calls = 0; run && calls < run.mostCalls && !this.#runtime.closing.aborted; calls++) {
        const outcome = await this.#writeNext(stream, run);
        if (outcome === "none") break;
        if (outcome === "stored") stored++;
      }
      return stored;
    };
    const running = (this.#running.get(stream.id) ?? Promise.resolve()).then(work, work).finally(() => {
      if (this.#running.get(stream.id) === running) this.#running.delete(stream.id);
    });
    this.#running.set(stream.id, running);
    return running;
  }

  async #writeNext(stream: Stream, run: Run): Promise<"stored" | "outdated" | "none"> {
    const runtime = this.#runtime;
    const state = await latestChat(runtime, stream);
    if (!(await this.#isFree(state, run))) return "none";
    const { memory: settings, timeZone, connection: remembered } = settingsOf(state.setup);
    const use = { owner: stream.owner, purpose: "summary", stored: true, remembered };
    // A connection that cannot be used is a failure to record, but only once a summary is due.
    const opening = Meter.open(runtime, { ...use, connection: settings.summaryConnection || undefined });
    const context = await opening.then(
      ({ ceilings }) => ceilings.maxContext,
      () => undefined,
    );
    const room = (context ?? Number.POSITIVE_INFINITY) - summaryLength(settings).most - instructionTokens;
    // In Chinese and Japanese, a character is about a token.
    const characters = Math.min(mostCharacters, Math.max(1000, room));
    const job = await nextJob(state, { settings, timeZone, left: run.left, characters });
    if (!job) return "none";

    const [id, lease] = [randomId(), await runtime.storage.leases.take()];
    try {
      const { decision } = await changeChat(runtime, stream, async (latest) => {
        const isDue = (await this.#isFree(latest, run)) && (await sameSummaries(state, latest));
        const claim = { id, lease: lease.id, expiresAt: latest.now() + timeoutMs + 60_000 };
        return { events: isDue ? [{ type: "memory.claimed", data: claim }] : [] };
      });
      return decision?.events.length ? await this.#write(state, id, job, opening) : "none";
    } finally {
      lease.release();
    }
  }

  async #write({ stream, setup }: ChatState, id: string, job: Job, opening: Promise<Meter>) {
    const runtime = this.#runtime;
    const late = () => new LorelogError("model_timeout", `The model took more than ${timeoutMs / 1000} s.`);
    const meter = await opening.catch(() => undefined);
    try {
      const answer = await withDeadline({ ms: timeoutMs, late, outer: [runtime.closing] }, async (signal) =>
        writeSummary(await opening, settingsOf(setup).memory, job.text, signal),
      ).catch((error: unknown) => ({ error }));
      const attachment = await meter?.finish();
      const { decision } = await changeChat(runtime, stream, async (state) => {
        const { claim, failure } = memoryOf(await state.view("memory"));
        const end = async (): Promise<NewEvent> => {
          if ("error" in answer && !runtime.closing.aborted) {
            const retryAt = state.now() + Math.min(retryMs.first * 2 ** (failure?.count ?? 0), retryMs.longest);
            return { type: "memory.abandoned", data: { id, failure: { reason: reasonOf(answer.error), retryAt } } };
          }
          if ("error" in answer || !(await job.holds(state))) return { type: "memory.abandoned", data: { id } };
          const run = { ...answer.run, connection: meter?.connection };
          return { type: "memory.summarised", data: { id, ...answer, run, ...job.cover } };
        };
        return claim?.id === id ? { events: [await end()], attachment } : { events: [] };
      });
      if ("error" in answer) return "none";
      return decision?.events[0]?.type === "memory.summarised" ? "stored" : "outdated";
    } finally {
      await meter?.close();
    }
  }

  async #isFree(state: ChatState, { retryNow }: Run): Promise<boolean> {
    if (!settingsOf(state.setup).memory.summaries) return false;
    const { claim, failure } = memoryOf(await state.view("memory"));
    if (failure && !retryNow && failure.retryAt > state.now()) return false;
    return !claim || claim.expiresAt <= state.now() || !(await this.#runtime.storage.leases.isHeld(claim.lease));
  }
}

/** False if another process has written one in between. */
async function sameSummaries(earlier: ChatState, later: ChatState): Promise<boolean> {
  const [before, after] = [memoryOf(await earlier.view("memory")), memoryOf(await later.view("memory"))];
  return before.summaries.join() === after.summaries.join();
}
