import type { AttachOptions, Block, Generated, GenerateOptions, GenerationStart, Reply } from "../index.js";

type Result = Reply & Partial<Generated>;
export type RunHooks = Required<Pick<AttachOptions, "onStart" | "onChunk"> & Pick<GenerateOptions, "onSearch">>;

export type Step =
  | { event: "search"; data: Parameters<RunHooks["onSearch"]>[0] }
  | { event: "started"; data: GenerationStart }
  | { event: "delta"; data: Block };

/**
 * One generation, apart from the requests that watch it. It keeps what the model has said so far, and each reader
 * holds only its place in that, so neither a slow reader nor one that leaves has any effect on it.
 */
export class Run {
  readonly result: Promise<Result>;
  readonly #steps: Step[] = [];
  readonly #waiting: (() => void)[] = [];
  #ended = false;

  constructor(generate: (hooks: RunHooks) => Promise<Result>) {
    this.result = generate({
      onSearch: (data) => this.#add({ event: "search", data }),
      onStart: ({ id, type, expiresAt, speaker, messageId }) =>
        this.#add({ event: "started", data: { id, type, expiresAt, speaker, messageId } }),
      onChunk: (data) => this.#add({ event: "delta", data }),
    }).then((result) => {
      // A reply that an earlier request made arrives in one piece.
      if (!this.#has(["delta"])) for (const data of result.blocks) this.#add({ event: "delta", data });
      return result;
    });
    const end = () => {
      this.#ended = true;
      this.#wake();
    };
    this.result.then(end, end);
  }

  /** Waits for one of these steps, for `patienceMs` at most. A failure before it rejects, so it can still be a status. */
  async reaches(events: Step["event"][], patienceMs: number): Promise<void> {
    let patient = true;
    const timer = setTimeout(() => {
      patient = false;
      this.#wake();
    }, patienceMs);
    while (!this.#has(events) && !this.#ended && patient) await this.#change();
    clearTimeout(timer);
    if (this.#ended && !this.#has(events)) await this.result;
  }

  /** Gives `take` every step, from the first to the last. A reader that is behind gets its deltas joined. */
  async follow(take: (step: Step) => Promise<void> | undefined, gone: AbortSignal): Promise<void> {
    gone.addEventListener("abort", () => this.#wake());
    for (let place = 0; !gone.aborted; ) {
      const fresh = this.#steps.slice(place);
      place += fresh.length;
      for (const step of joinDeltas(fresh)) await take(step);
      if (place < this.#steps.length) continue;
      if (this.#ended) return;
      if (!gone.aborted) await this.#change();
    }
    gone.throwIfAborted();
  }

  #has(events: Step["event"][]): boolean {
    return this.#steps.some(({ event }) => events.includes(event));
  }

  #add(step: Step): void {
    this.#steps.push(step);
    this.#wake();
  }

  /** Wakes the readers when the promises that are due have run, so that deltas which came together go out as one. */
  #wake(): void {
    for (const wake of this.#waiting.splice(0)) process.nextTick(wake);
  }

  #change(): Promise<void> {
    return new Promise((resolve) => this.#waiting.push(resolve));
  }
}

function joinDeltas(steps: readonly Step[]): Step[] {
  const joined: Step[] = [];
  for (const step of steps) {
    const last = joined.at(-1);
    if (step.event !== "delta") joined.push(step);
    else if (last?.event === "delta" && last.data.type === step.data.type) last.data.text += step.data.text;
    else joined.push({ event: "delta", data: { ...step.data } });
  }
  return joined;
}
