import { getHeapStatistics } from "node:v8";
import { currentOwner } from "./current-owner.js";
import { EvictionOrder, type Place } from "./eviction-order.js";

/** An entry's own objects, and its places in the map of its cache and the set of its stream. */
const entryBytes = 340;
/** Stands for the stream of an entry that may hold anyone's text. */
const anyStream = "";

/** The heap is the process's, so all of its engines share the budget. */
const order = new EvictionOrder<Entry>(Math.floor(getHeapStatistics().heap_size_limit / 4));
const byStream = new Map<string, Set<Entry>>();
const holders = new WeakMap<object, WeakRef<Entry>>();

class Entry {
  readonly place: Place<Entry> = order.add(this, currentOwner());
  /** The bytes that came from `addWeight`. */
  added = 0;
  readonly home: Map<unknown, Entry>;
  readonly key: unknown;
  readonly value: unknown;
  readonly stream: string;

  constructor(home: Map<unknown, Entry>, key: unknown, value: unknown, stream: string) {
    this.home = home;
    this.key = key;
    this.value = value;
    this.stream = stream;
  }
}

function drop(entry: Entry): void {
  order.remove(entry.place);
  entry.home.delete(entry.key);
  const siblings = byStream.get(entry.stream);
  if (siblings?.delete(entry) && siblings.size === 0) byStream.delete(entry.stream);
}

/** No entry may take more than half of the budget, as it would push out everything else. */
function resize(entry: Entry, bytes: number): void {
  order.resize(entry.place, bytes);
  if (bytes > order.maxBytes / 2) drop(entry);
  evict();
}

function evict(): void {
  for (let entry = order.next(); entry; entry = order.next()) drop(entry);
}

/** A map that may lose any entry. All caches share one budget. */
export class Cache<Key, Value> {
  readonly #entries = new Map<Key, Entry>();
  readonly #weigh: (value: Value, key: Key) => number;

  /** `weigh` gives the bytes that the value and the key keep alive. */
  constructor(weigh: (value: Value, key: Key) => number) {
    this.#weigh = weigh;
  }

  get(key: Key): Value | undefined {
    const entry = this.#entries.get(key);
    if (entry) order.use(entry.place);
    return entry?.value as Value | undefined;
  }

  /**
   * The entry goes when `stream` is erased, or without one, with any erasure. `parts` are the objects in the value
   * that `addWeight` may be called with.
   */
  set(key: Key, value: Value, stream = anyStream, parts: readonly object[] = []): void {
    this.delete(key);
    const entry = new Entry(this.#entries, key, value, stream);
    this.#entries.set(key, entry);
    byStream.set(stream, (byStream.get(stream) ?? new Set<Entry>()).add(entry));
    for (const part of parts) holders.set(part, new WeakRef(entry));
    resize(entry, entryBytes + this.#weigh(value, key));
  }

  /** For a value that has grown. */
  reweigh(key: Key): void {
    const entry = this.#entries.get(key);
    if (entry) resize(entry, entryBytes + entry.added + this.#weigh(entry.value as Value, key));
  }

  delete(key: Key): void {
    const entry = this.#entries.get(key);
    if (entry) drop(entry);
  }

  /** Whoever is done with a cache clears it, as the budget holds its entries until then. */
  clear(): void {
    for (const entry of this.#entries.values()) drop(entry);
  }
}

/** Counts what a WeakMap keeps beside a cached asset, such as a preset's plan, as a part of that asset's weight. */
export function addWeight(part: object, bytes: number): void {
  const entry = holders.get(part)?.deref();
  if (!entry || entry.home.get(entry.key) !== entry) return;
  entry.added += bytes;
  resize(entry, entry.place.bytes + bytes);
}

/** Drops every entry that may hold the text of these streams, and no other. */
export function forgetStreams(streams: readonly string[]): void {
  for (const stream of [anyStream, ...streams]) for (const entry of byStream.get(stream) ?? []) drop(entry);
}

export function setCacheBudget(maxBytes: number): void {
  order.maxBytes = maxBytes;
  evict();
}

export function cacheMemory(): { bytes: number; maxBytes: number } {
  return { bytes: order.bytes, maxBytes: order.maxBytes };
}
