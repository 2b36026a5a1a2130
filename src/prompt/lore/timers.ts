import type { LoreTimer } from "../../domain/lorebook.js";
import type { Candidate, Catalogue } from "./catalogue.js";

type Effect = LoreTimer["effect"];

/** Sticky and cooldown effects, as they stand at one length of the history. */
export class Timers {
  readonly sticky = new Set<Candidate>();
  readonly cooldown = new Set<Candidate>();
  readonly #length: number;
  readonly #records = { sticky: new Map<string, LoreTimer>(), cooldown: new Map<string, LoreTimer>() };

  constructor(timers: readonly LoreTimer[], catalogue: Catalogue, length: number) {
    this.#length = length;
    for (const timer of timers) this.#records[timer.effect].set(timer.entry, timer);
    for (const records of [this.#records.sticky, this.#records.cooldown]) {
      for (const timer of [...records.values()]) {
        if (!this.#advance(timer, catalogue.withHash(timer.hash))) records.delete(timer.entry);
      }
    }
  }

  get records(): LoreTimer[] {
    return [...this.#records.sticky.values(), ...this.#records.cooldown.values()];
  }

  start(candidate: Candidate): void {
    for (const effect of ["sticky", "cooldown"] as const) {
      if (!this.#records[effect].has(candidate.item.id)) this.#record(effect, candidate, false);
    }
  }

  /** Says whether the timer goes on. */
  #advance(timer: LoreTimer, candidate: Candidate | undefined): boolean {
    if (this.#length <= timer.start && !timer.protected) return false;
    const running = this.#length < timer.end;
    if (!candidate) return running;
    if (!candidate.entry[timer.effect]) return false;
    if (running) this[timer.effect].add(candidate);
    else if (timer.effect === "sticky") this.#record("cooldown", candidate, true);
    return running;
  }

  #record(effect: Effect, { entry, item }: Candidate, isProtected: boolean): void {
    if (!entry[effect]) return;
    const [start, end] = [this.#length, this.#length + entry[effect]];
    const timer = { effect, entry: item.id, hash: entry.timerHash, start, end, protected: isProtected };
    this.#records[effect].set(item.id, timer);
  }
}
