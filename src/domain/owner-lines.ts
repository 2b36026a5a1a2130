import { keepingOwner } from "./current-owner.js";

interface Line {
  running: number;
  waiting: (() => void)[];
}

/** Each owner waits in a line of its own for something that all share, so that none can take it all. */
export class OwnerLines {
  readonly #mostRunning: number;
  readonly #lines = new Map<string, Line>();

  constructor(mostRunning: number) {
    this.#mostRunning = mostRunning;
  }

  waiting(owner: string): number {
    return this.#lines.get(owner)?.waiting.length ?? 0;
  }

  /** Resolves when there is room, with the function that gives the place up. */
  async enter(owner: string): Promise<() => void> {
    const line = this.#lines.get(owner) ?? { running: 0, waiting: [] };
    this.#lines.set(owner, line);
    if (line.running < this.#mostRunning) line.running++;
    else await keepingOwner(new Promise<void>((start) => line.waiting.push(start)));
    return () => {
      const next = line.waiting.shift();
      if (next) next();
      else if (--line.running === 0) this.#lines.delete(owner);
    };
  }

  async run<T>(owner: string, work: () => Promise<T>): Promise<T> {
    const leave = await this.enter(owner);
    try {
      return await work();
    } finally {
      leave();
    }
  }
}
