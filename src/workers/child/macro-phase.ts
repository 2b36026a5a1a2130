import { messageOf } from "../../domain/errors.js";
import { fnv1a } from "../../domain/fnv1a.js";
import type { MacroLimits } from "../../domain/macro-limits.js";
import type { MacroItem } from "../../domain/script-runner.js";
import { type CompiledItem, compileItem } from "../compiler/compiled-item.js";
import { type ItemInput, maxMessageLength } from "../isolate/exchange.js";
import { type Fault, itemFailure, skippedFault, timeoutFault } from "../item-failure.js";
import type { NoteProgress } from "../progress-file.js";
import type { Answer, ItemReply, MacroReply, MacroRequest } from "../protocol.js";
import type { MacroIsolate } from "./macro-isolate.js";
import { type Failed, PhaseState } from "./phase-state.js";
import { type Attempt, TimeBudget } from "./time-budget.js";

const numberLike = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;

/** One task: its items in order, each of which either commits or leaves no trace. */
export class MacroPhase {
  readonly #isolate: MacroIsolate;
  readonly #request: MacroRequest;
  readonly #limits: MacroLimits;
  readonly #note: NoteProgress;
  readonly #state: PhaseState;
  readonly #budget: TimeBudget;
  readonly #timesSeen = new Map<string, number>();
  #ranAway = false;

  constructor(isolate: MacroIsolate, request: MacroRequest, limits: MacroLimits, note: NoteProgress) {
    this.#isolate = isolate;
    this.#request = request;
    this.#limits = limits;
    this.#note = note;
    this.#state = new PhaseState(request, limits);
    this.#budget = new TimeBudget(limits.phaseMs);
  }

  run(): Answer {
    this.#isolate.beginTask();
    const barred = new Set(this.#request.barred);
    const items = this.#request.items.map((item, index) => {
      const seed = this.#seedOf(item);
      if (barred.has(index)) return null;
      const result = this.#runItem(item, index, seed);
      return "fault" in result ? { failure: itemFailure(item, result.fault), logs: result.logs } : result;
    });
    const reply: MacroReply = { items, ...this.#state.outcome() };
    return { payload: JSON.stringify(reply), ranAway: this.#ranAway };
  }

  /** Each item has its own stream, so its rolls do not depend on which others ran or failed. */
  #seedOf({ id }: MacroItem): number {
    const nth = this.#timesSeen.get(id) ?? 0;
    this.#timesSeen.set(id, nth + 1);
    const { context, phase } = this.#request;
    return fnv1a(`${id} ${nth} ${phase} ${context.seed}`);
  }

  #runItem(item: MacroItem, index: number, seed: number): ItemReply | Failed {
    if (this.#budget.exhausted) return { fault: skippedFault, logs: [] };
    this.#note(index);
    const compiled = this.#compile(item);
    if ("message" in compiled) return { fault: compiled, logs: [] };
    if (this.#request.phase === "check") return { pieces: [], writes: [], logs: [] };

    const input = JSON.stringify(this.#inputOf(item, seed));
    let tries = 0;
    const result = this.#budget.run((timeoutMs) => {
      if (tries++ > 0) this.#note(index);
      return this.#isolate.run(compiled, input, () => this.#state.sceneJson(), timeoutMs);
    });
    this.#budget.addOverhead(this.#isolate.takeOverheadMs());
    if (result.end !== "returned") return { fault: this.#faultOf(result, compiled), logs: [] };

    const committed = this.#state.commit(item, compiled, result.value);
    if ("fault" in committed) {
      this.#budget.refund(result.cpuMs);
      this.#isolate.taint();
      this.#isolate.leaveRealm();
    }
    return committed;
  }

  #compile(item: MacroItem): CompiledItem | Fault {
    const compiled = compileItem(item);
    if ("message" in compiled) return compiled;
    try {
      this.#isolate.compile(compiled);
      return compiled;
    } catch (error) {
      const message = messageOf(error);
      return { code: "macro_syntax", message: message.replace(/ \[[^[]*\]$/, ""), offset: compiled.locate(message) };
    }
  }

  #inputOf({ blocks }: MacroItem, seed: number): ItemInput {
    const texts = blocks.flatMap((block) => block.placeholders.map(({ value }) => value));
    const values = texts.map((text) => (numberLike.test(text.trim()) && Number.isFinite(+text) ? +text : text));
    return { seed, texts, values, ...this.#state.room() };
  }

  #faultOf({ end, error }: Exclude<Attempt<unknown>, { end: "returned" }>, compiled: CompiledItem): Fault {
    const offset = compiled.locate(error instanceof Error ? String(error.stack) : "");
    if (end === "threw") {
      const message = `A promise failed and nothing handled it: ${messageOf(error).slice(0, maxMessageLength)}`;
      return { code: "macro_error", message, offset };
    }
    this.#ranAway = true;
    if (end === "timeout") return { ...timeoutFault(this.#limits.phaseMs), offset };
    return {
      code: "macro_memory",
      message: `The macro needed more than ${this.#limits.heapMb} MB of memory. Keep less.`,
    };
  }
}
