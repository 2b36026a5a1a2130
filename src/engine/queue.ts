import { keepingOwner } from "../domain/current-owner.js";

/** Runs the commands of one key in the order that they came, and different keys side by side. */
export class CommandQueue {
  readonly #tails = new Map<string, Promise<unknown>>();

  run<T>(key: string, command: () => Promise<T>): Promise<T> {
    const earlier = this.#tails.get(key);
    const result = earlier ? keepingOwner(earlier).then(command) : command();
    const release = () => {
      if (this.#tails.get(key) === tail) this.#tails.delete(key);
    };
    const tail = result.then(release, release);
    this.#tails.set(key, tail);
    return result;
  }
}
