import { Cache } from "../domain/cache.js";
import { countUse } from "../domain/cache-use.js";
import { hasCode } from "../domain/errors.js";
import { pause } from "../domain/time-slice.js";
import { type EventLog, type FeedEntry, isErased, nextPage } from "../events/log.js";
import type { Projection } from "./projection.js";
import { Checkpoint, Fold, RowSource, View } from "./view.js";
import type { ViewStore } from "./view-store.js";

const eventsPerStep = 64;

/** Gives one projection's view of any stream at any version, and keeps the recent streams' latest in memory. */
export class Projector {
  readonly projection: Projection;
  readonly #log: EventLog;
  readonly #store: ViewStore;
  readonly #recent = new Cache<string, View>((view) => view.bytes);
  /** The types whose data the reducers read. A view holds no more of a picture than its version. */
  readonly #types: ReadonlySet<string>;

  constructor(projection: Projection, log: EventLog, store: ViewStore) {
    this.projection = projection;
    this.#log = log;
    this.#store = store;
    this.#types = new Set(Object.keys(projection.on).filter((type) => type !== "card.pictured"));
  }

  async at(stream: string, version: number): Promise<View> {
    const known = this.#recent.get(stream);
    countUse("views", known !== undefined);
    if (known?.version === version) return known;
    if (!known) await this.#discardIfAhead(stream, version);
    const near =
      known &&
      known.version < version &&
      version - known.version <= this.projection.checkpointEvery &&
      !this.#passedCheckpoint(known);
    try {
      const view = await this.#advance(stream, near ? known : this.#saved(stream, version), version);
      if (view.version > (this.#recent.get(stream)?.version ?? -1)) this.#recent.set(stream, view, stream);
      return view;
    } catch (error) {
      this.#recent.delete(stream);
      throw error;
    }
  }

  /** Saves the checkpoints that these events complete, for streams that no command here has read. */
  async follow(entries: readonly FeedEntry[]): Promise<void> {
    const { checkpointEvery, streams } = this.projection;
    const due = entries.filter(
      ({ stream, version }) => version % checkpointEvery === 0 && streams.includes(stream.kind),
    );
    for (const [stream, version] of new Map(due.map((entry) => [entry.stream.id, entry.version]))) {
      await pause();
      await this.#advance(stream, this.#saved(stream, version), version).catch((error: unknown) => {
        if (!isErased(error)) throw error;
      });
    }
  }

  /** Empties the memory; what is saved stays. */
  forget(): void {
    this.#recent.clear();
  }

  #saved(stream: string, version: number): View {
    return this.#view(stream, this.#store.checkpoint(this.projection, stream, version));
  }

  #view(stream: string, checkpoint: number): View {
    const load = (version: number, address: string) => this.#store.row(this.projection, stream, version, address);
    return new View(
      this.projection,
      new Checkpoint(checkpoint, new RowSource(load, () => this.#recent.reweigh(stream))),
    );
  }

  async #advance(stream: string, start: View, version: number): Promise<View> {
    let view = start;
    while (view.version < version) {
      if (view !== start) await pause();
      const page = await nextPage(this.#log, stream, view.version + 1, version, this.#types);
      const fold = new Fold(view);
      for (let start = 0; start < page.length; start += eventsPerStep) {
        if (start > 0) await pause();
        fold.apply(page.slice(start, start + eventsPerStep));
      }
      const due = fold.checkpoints.length > 0 && !this.#passedCheckpoint(view);
      view = due && (await this.#save(stream, fold)) ? fold.saved() : fold.unsaved();
    }
    return view;
  }

  /** Checkpoints have no gaps, so none can be saved from a view that could not save an earlier one. */
  #passedCheckpoint({ version, base }: View): boolean {
    return version - base.version >= this.projection.checkpointEvery;
  }

  /** A full disk must not stop reads: the rows stay in memory, and are folded again later. */
  async #save(stream: string, fold: Fold): Promise<boolean> {
    try {
      await this.#store.save(this.projection, stream, fold.checkpoints);
      return true;
    } catch (error) {
      if (hasCode(error, "storage_failed")) return false;
      throw error;
    }
  }

  /** Views that know more than the log are left over from before an older log file was put back. */
  async #discardIfAhead(stream: string, wanted: number): Promise<void> {
    const latest = this.#store.checkpoint(this.projection, stream);
    if (latest <= wanted) return;
    // The caller's own view of the log may be older than a checkpoint that another process has just saved.
    if (latest > (await this.#log.latestHead(stream)))
      await this.#store.replace([{ projection: this.projection, stream, through: latest, checkpoints: [] }]);
  }
}
