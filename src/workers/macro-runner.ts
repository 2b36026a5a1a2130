import type { Json } from "../domain/json.js";
import type { MacroLimits } from "../domain/macro-limits.js";
import type { MacroItem, MacroItemOutcome, MacroOutcome, MacroTask } from "../domain/script-runner.js";
import type { Dispatcher } from "./dispatcher.js";
import { type Fault, itemFailure, skippedFault, timeoutFault } from "./item-failure.js";
import { maxKillsPerTask, Offenders } from "./offenders.js";
import type { Entry, MacroReply, MacroRequest } from "./protocol.js";

const crashedFault: Fault = {
  code: "macro_crashed",
  message: "The macro crashed the sandbox, most likely by asking for a huge amount of memory at once. Build less.",
};

/** Sends a phase to the sandbox, and again without each item that ends the process. */
export class MacroRunner {
  readonly #dispatcher: Dispatcher;
  readonly #limits: MacroLimits;
  readonly #killers = new Offenders<Fault>();

  constructor(dispatcher: Dispatcher, limits: MacroLimits) {
    this.#dispatcher = dispatcher;
    this.#limits = limits;
  }

  async run(owner: string, task: MacroTask): Promise<MacroOutcome> {
    const inputs = { ...task, store: entriesOf(task.store), vars: entriesOf(task.vars) };
    const barred = new Map<number, Fault>();
    for (let kills = 0; ; kills++) {
      this.#barKnownKillers(owner, task, barred);
      const payload = JSON.stringify({ ...inputs, barred: [...barred.keys()] } satisfies MacroRequest);
      const verdict = await this.#dispatcher.run(owner, { kind: "macros", payload }, kills > 0);
      if ("payload" in verdict) return outcomeOf(task, JSON.parse(verdict.payload), barred);

      const { step, cause } = verdict.kill;
      const fault = cause === "timeout" ? timeoutFault(this.#limits.phaseMs) : crashedFault;
      for (const [index, item] of task.items.entries()) {
        if (index === step) {
          barred.set(index, fault);
          this.#killers.add(owner, contentOf(task, item), fault);
        } else if (index > step && kills + 1 >= maxKillsPerTask && !barred.has(index)) {
          barred.set(index, skippedFault);
        }
      }
    }
  }

  #barKnownKillers(owner: string, task: MacroTask, barred: Map<number, Fault>): void {
    if (!this.#killers.hasAny(owner)) return;
    for (const [index, item] of task.items.entries()) {
      const fault = this.#killers.find(owner, contentOf(task, item));
      if (fault) barred.set(index, fault);
    }
  }
}

function contentOf(task: MacroTask, item: MacroItem): unknown {
  return [task.phase, item.source];
}

function entriesOf(values: ReadonlyMap<string, Json>): Entry[] {
  return Array.from(values, ([key, value]) => [key, JSON.stringify(value)]);
}

function outcomeOf(task: MacroTask, reply: MacroReply, barred: Map<number, Fault>): MacroOutcome {
  const items = task.items.map((item, index): MacroItemOutcome => {
    const ran = reply.items[index] ?? { failure: itemFailure(item, barred.get(index) ?? skippedFault), logs: [] };
    if ("failure" in ran) return { ...ran, pieces: item.blocks.slice(1).map((_, gap) => gap), writes: [] };
    return { ...ran, writes: ran.writes.map(([key, json]) => (json ? { key, value: JSON.parse(json) } : { key })) };
  });
  const vars = new Map(reply.vars.map(([key, json = "null"]): [string, Json] => [key, JSON.parse(json)]));
  return reply.blocks ? { items, vars, blocks: reply.blocks } : { items, vars };
}
