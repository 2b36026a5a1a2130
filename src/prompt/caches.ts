import { LRUCache } from "lru-cache";

const entryOverhead = 64;

/** Results by text, bounded by the characters held. `weigh` gives those that a value holds beyond its key. */
export function textCache<Value extends NonNullable<unknown>>(
  maxCharacters: number,
  weigh: (value: Value) => number = () => 0,
): LRUCache<string, Value> {
  return new LRUCache<string, Value>({
    maxSize: maxCharacters,
    sizeCalculation: (value, key) => entryOverhead + key.length + weigh(value),
  });
}

interface Cache<Key, Value> {
  get(key: Key): Value | undefined;
  set(key: Key, value: NoInfer<Value>): unknown;
}

export function cached<Key, Value>(cache: Cache<Key, Value>, key: Key, make: (key: Key) => NoInfer<Value>): Value {
  let value = cache.get(key);
  if (value === undefined) {
    value = make(key);
    cache.set(key, value);
  }
  return value;
}

const identities = new WeakMap<object, number>();
let lastIdentity = 0;

/** A number that stands for an object, so that several objects can make one cache key. */
export function identityOf(value: object): number {
  return cached(identities, value, () => ++lastIdentity);
}
