import { uniformInt } from "pure-rand/distribution/uniformInt";
import { mersenne } from "pure-rand/generator/mersenne";

/** Every choice that the generator makes comes from here, so a seed always gives the same case. */
export class Dice {
  readonly #source;

  constructor(seed: number) {
    this.#source = mersenne(seed);
  }

  int(min: number, max: number): number {
    return uniformInt(this.#source, min, max);
  }

  chance(percent: number): boolean {
    return this.int(1, 100) <= percent;
  }

  /** Repeat an option to make it likelier. */
  pick<T>(options: readonly T[]): T {
    return options[this.int(0, options.length - 1)] as T;
  }

  /** Runs one of the makers, and only that one. */
  either<T>(...makers: (() => T)[]): T {
    return this.pick(makers)();
  }

  /** `undefined` leaves a field out of the JSON. */
  maybe<T>(percent: number, value: T): T | undefined {
    return this.chance(percent) ? value : undefined;
  }

  list<T>(min: number, max: number, make: (index: number) => T): T[] {
    return Array.from({ length: this.int(min, max) }, (_, index) => make(index));
  }

  subset<T>(percent: number, items: readonly T[]): T[] {
    return items.filter(() => this.chance(percent));
  }

  shuffled<T>(items: readonly T[]): T[] {
    const rest = [...items];
    return items.flatMap(() => rest.splice(this.int(0, rest.length - 1), 1));
  }

  /** A copy of `fields` in which each has this chance of being missing. */
  thinned<T extends object>(percent: number, fields: T): Partial<T> {
    return Object.fromEntries(this.subset(100 - percent, Object.entries(fields))) as Partial<T>;
  }
}
