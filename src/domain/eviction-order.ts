/** An owner that holds more than this part of the budget makes room before the others do. */
const fairPart = 1 / 4;
/** Unless the entry that was used longest ago has been idle for this long. */
const idleSeconds = 300;

/** A link in a ring, which runs from the least recently used to the most. The ring's head has no item. */
class Link<Item> {
  older: Link<Item> = this;
  newer: Link<Item> = this;
  readonly item: Item | undefined;

  constructor(item?: Item) {
    this.item = item;
  }

  unlink(): void {
    this.older.newer = this.newer;
    this.newer.older = this.older;
    this.older = this.newer = this;
  }

  moveToEnd(head: Link<Item>): void {
    this.unlink();
    this.older = head.older;
    this.newer = head;
    head.older.newer = this;
    head.older = this;
  }
}

interface Share<Entry> {
  readonly owner: string;
  readonly ring: Link<Place<Entry>>;
  bytes: number;
}

/** An entry's place among all entries, and among its owner's. */
export class Place<Entry> {
  readonly all: Link<Place<Entry>> = new Link(this);
  readonly own: Link<Place<Entry>> = new Link(this);
  readonly entry: Entry;
  readonly share: Share<Entry>;
  bytes = 0;
  usedAt = 0;

  constructor(entry: Entry, share: Share<Entry>) {
    this.entry = entry;
    this.share = share;
  }
}

/** Decides which entry goes next, so that one owner's large files do not push out what everyone else is using. */
export class EvictionOrder<Entry> {
  bytes = 0;
  maxBytes: number;
  readonly #ring = new Link<Place<Entry>>();
  readonly #shares = new Map<string, Share<Entry>>();
  readonly #overShare = new Set<Share<Entry>>();
  /** Read only when an entry is added, as a turn uses hundreds. */
  #seconds = 0;

  constructor(maxBytes: number) {
    this.maxBytes = maxBytes;
  }

  add(entry: Entry, owner: string): Place<Entry> {
    const share = this.#shares.get(owner) ?? { owner, ring: new Link(), bytes: 0 };
    const place = new Place(entry, share);
    this.#shares.set(owner, share);
    this.#seconds = Math.floor(process.uptime());
    this.use(place);
    return place;
  }

  use(place: Place<Entry>): void {
    place.all.moveToEnd(this.#ring);
    place.own.moveToEnd(place.share.ring);
    place.usedAt = this.#seconds;
  }

  resize(place: Place<Entry>, bytes: number): void {
    const { share } = place;
    this.bytes += bytes - place.bytes;
    share.bytes += bytes - place.bytes;
    place.bytes = bytes;
    if (share.bytes > this.maxBytes * fairPart) this.#overShare.add(share);
    else this.#overShare.delete(share);
  }

  remove(place: Place<Entry>): void {
    const { ring, owner } = place.share;
    this.resize(place, 0);
    place.all.unlink();
    place.own.unlink();
    if (ring.newer !== ring) return;
    this.#shares.delete(owner);
    this.#overShare.delete(place.share);
  }

  /** Undefined while the entries fit the budget. */
  next(): Entry | undefined {
    const oldest = this.#ring.newer.item;
    if (this.bytes <= this.maxBytes || !oldest) return undefined;
    if (this.#seconds - oldest.usedAt >= idleSeconds) return oldest.entry;
    const [largest] = [...this.#overShare].sort((a, b) => b.bytes - a.bytes);
    return (largest?.ring.newer.item ?? oldest).entry;
  }
}
