import { hasCode } from "../domain/errors.js";

/** Runs the commands of one key in the order that they came, and different keys side by side. */
export class CommandQueue {
  readonly #tails = new Map<string, Promise<unknown>>();

  run<T>(key: string, command: () => Promise<T>): Promise<T> {
    const result = this.#tails.get(key)?.then(command) ?? command();
    const release = () => {
      if (this.#tails.get(key) === tail) this.#tails.delete(key);
    };
    const tail = result.then(release, release);
    this.#tails.set(key, tail);
    return result;
  }
}

const mostAttempts = 200;

/** Reads, decides and appends again whenever another process got in first. */
export async function retryingConflicts<T>(attempt: () => Promise<T>): Promise<T> {
  for (let attempts = 1; ; attempts++) {
    try {
      return await attempt();
    } catch (error) {
      if (!hasCode(error, "version_conflict") || attempts === mostAttempts) throw error;
    }
  }
}
