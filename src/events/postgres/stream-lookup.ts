import { AsyncLocalStorage } from "node:async_hooks";
import { setImmediate as nextTurn } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import type { StreamHead } from "../log.js";
import type { Stream } from "../stream.js";
import type { Database } from "./database.js";
import { nameFrom, storedName } from "./event-row.js";
import { statements } from "./statements.js";

export type StreamRow = Stream & { version: number };

/** A stream's id, or its exact name. */
type Sought = string | Omit<Stream, "id">;

interface Command {
  /** By `keyOf`. */
  habits: Map<string, Sought>;
  answers: Map<string, StreamHead | undefined>;
  ended: boolean;
}

const mostHabits = 64;

/**
 * Finds streams and their heads. A command on a chat looks at the same few streams as the one before it: the owner's,
 * the preset, the cards, the books. So its first question asks about all of them, and the rest cost no round trip.
 */
export class StreamLookup {
  readonly #database: Database;
  readonly #command = new AsyncLocalStorage<Command>();
  readonly #habits = new LRUCache<string, Command["habits"]>({ max: 10_000 });
  #batch: { sought: Map<string, Sought>; found: Promise<Map<string, StreamHead>> } | undefined;

  constructor(database: Database) {
    this.#database = database;
  }

  async inCommand<T>(stream: string, work: () => Promise<T>): Promise<T> {
    const known = this.#habits.get(stream);
    const command: Command = {
      habits: known && known.size < mostHabits ? known : new Map(),
      answers: new Map(),
      ended: false,
    };
    this.#habits.set(stream, command.habits);
    try {
      return await this.#command.run(command, work);
    } finally {
      command.ended = true;
      command.answers.clear();
    }
  }

  /** What the running command asks from now on goes to the database. */
  endCommand(): void {
    const command = this.#command.getStore();
    if (command) command.ended = true;
  }

  forget(): void {
    this.#habits.clear();
  }

  async find(sought: readonly Sought[]): Promise<(StreamHead | undefined)[]> {
    const running = this.#command.getStore();
    const command = running && !running.ended ? running : undefined;
    const answers = command?.answers ?? new Map<string, StreamHead | undefined>();
    const questions = new Map(sought.map((one) => [keyOf(one), one]));
    for (const [key, one] of questions) if (!answers.has(key)) command?.habits.set(key, one);
    const open = [...(command?.habits ?? questions)].filter(([key]) => !answers.has(key));
    if (open.length > 0) {
      const found = await this.#ask(open);
      for (const [key] of open) {
        const head = found.get(key);
        if (!answers.has(key)) answers.set(key, head);
        if (head && !answers.has(head.stream.id)) answers.set(head.stream.id, head);
      }
    }
    return sought.map((one) => answers.get(keyOf(one)));
  }

  /** Questions that come in one turn of the event loop go out as one query, which begins after them all. */
  #ask(questions: readonly [string, Sought][]): Promise<Map<string, StreamHead>> {
    if (!this.#batch) {
      const sought = new Map<string, Sought>();
      const found = nextTurn().then(() => {
        this.#batch = undefined;
        return this.#query([...sought.values()]);
      });
      this.#batch = { sought, found };
    }
    for (const [key, one] of questions) this.#batch.sought.set(key, one);
    return this.#batch.found;
  }

  async #query(sought: readonly Sought[]): Promise<Map<string, StreamHead>> {
    const ids = sought.filter((one) => typeof one === "string").map(storedName);
    const names = sought.filter((one) => typeof one !== "string");
    const columns = (["kind", "owner", "alias"] as const).map((field) => names.map((name) => storedName(name[field])));
    const heads = (await this.#database.query<StreamRow>(statements.lookUp, [ids, ...columns])).map(headOf);
    return new Map(heads.flatMap((head) => [head.stream.id, keyOf(head.stream)].map((key) => [key, head] as const)));
  }
}

export function headOf({ id, kind, owner, alias, version }: StreamRow): StreamHead {
  return { stream: { id, kind, owner: nameFrom(owner), alias: nameFrom(alias) }, version };
}

function keyOf(sought: Sought): string {
  return typeof sought === "string" ? sought : JSON.stringify([sought.kind, sought.owner, sought.alias]);
}
