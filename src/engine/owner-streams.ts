import { LRUCache } from "lru-cache";
import { hasCode } from "../domain/errors.js";
import type { EventLog } from "../events/log.js";
import { newStream, type Stream } from "../events/stream.js";

/** Finds each owner's own stream, which holds the owner's library and globals. */
export class OwnerStreams {
  readonly #log: EventLog;
  readonly #clock: () => number;
  readonly #known = new LRUCache<string, Stream>({ max: 1024 });

  constructor(log: EventLog, clock: () => number) {
    this.#log = log;
    this.#clock = clock;
  }

  async find(owner: string): Promise<Stream | undefined> {
    const known = this.#known.get(owner);
    if (known) return known;
    const [stream] = await this.#log.streams({ kind: "owner", owner, alias: owner });
    this.#known.set(owner, stream);
    return stream;
  }

  async ensure(owner: string): Promise<Stream> {
    const found = await this.find(owner);
    if (found) return found;
    const stream = newStream("owner", owner, owner);
    try {
      await this.#log.append([{ stream, expected: 0, events: [{ type: "owner.created", data: {} }] }], {
        time: this.#clock(),
      });
      return stream;
    } catch (error) {
      if (hasCode(error, "id_conflict")) return this.ensure(owner);
      throw error;
    }
  }
}
