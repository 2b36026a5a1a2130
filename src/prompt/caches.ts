import { Cache } from "../domain/cache.js";
import { textBytes } from "../domain/weight.js";
import type { Pacer } from "./pacer.js";

const resultsPerText = 32;
/** The pair that holds a result and what was done to get it. */
const resultBytes = 80;

/** Results by text. `weigh` gives the bytes that a value holds beyond its key. */
export function textCache<Value>(weigh: (value: Value, text: string) => number = () => 0): Cache<string, Value> {
  return new Cache((value, text) => textBytes(text) + weigh(value, text));
}

/**
 * Results by text and by what was done to it. The text is never joined to the other key, since hashing a new string
 * costs more than all else, and an old one remembers its hash.
 */
export class ResultCache<Value> {
  readonly #byText: Cache<string, readonly (readonly [how: string | number, value: Value, bytes: number])[]>;
  readonly #weigh: (value: Value) => number;

  constructor(weigh: (value: Value) => number) {
    this.#weigh = weigh;
    this.#byText = textCache((results) => results.reduce((sum, [, , bytes]) => sum + bytes, 0));
  }

  get(text: string, how: string | number): Value | undefined {
    return this.#byText.get(text)?.find((result) => result[0] === how)?.[1];
  }

  set(text: string, how: string | number, value: Value, { stream }: Pacer): Value {
    const bytes = resultBytes + textBytes(String(how)) + this.#weigh(value);
    this.#byText.set(
      text,
      [[how, value, bytes], ...(this.#byText.get(text) ?? []).slice(0, resultsPerText)],
      stream?.id,
    );
    return value;
  }
}

interface Lookup<Key, Value> {
  get(key: Key): Value | undefined;
  set(key: Key, value: NoInfer<Value>): unknown;
}

/** An entry of a `Cache` is erased with the stream of the `job` that made it, or without one, with any. */
export function cached<Key, Value>(
  cache: Lookup<Key, Value>,
  key: Key,
  make: (key: Key) => NoInfer<Value>,
  job?: Pacer,
): Value {
  let value = cache.get(key);
  if (value === undefined) {
    value = make(key);
    if (job && cache instanceof Cache) cache.set(key, value, job.stream?.id);
    else cache.set(key, value);
  }
  return value;
}

const identities = new WeakMap<object, number>();
let lastIdentity = 0;

/** A number that stands for an object, so that several objects can make one cache key. */
export function identityOf(value: object): number {
  return cached(identities, value, () => ++lastIdentity);
}
