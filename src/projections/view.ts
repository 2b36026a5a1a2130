import type { RecordedEvent } from "../events/log.js";
import { type Projection, Rows, reduce, ViewDraft } from "./projection.js";
import type { CheckpointRows } from "./view-store.js";

type RowMap = Map<string, unknown>;

const mostRememberedRows = 20_000;

/** A stream's saved rows. It remembers those that were read, so that an unchanged row keeps its identity. */
export class Checkpoint {
  readonly version: number;
  readonly #load: (version: number, address: string) => unknown;
  readonly #inherited: RowMap;
  readonly #used: RowMap = new Map();

  constructor(version: number, load: (version: number, address: string) => unknown, inherited: RowMap = new Map()) {
    this.version = version;
    this.#load = load;
    this.#inherited = inherited;
  }

  row(address: string): unknown {
    if (this.version === 0) return undefined;
    const known = this.#used.get(address);
    if (known !== undefined) return known;
    const row = this.#inherited.has(address) ? this.#inherited.get(address) : this.#load(this.version, address);
    if (this.#used.size >= mostRememberedRows) this.#used.clear();
    this.#used.set(address, row ?? null);
    return row;
  }

  /** The next one inherits only what was used since the last, so memory follows the working set. */
  followedBy(version: number, latest: CheckpointRows, changed: ReadonlyMap<string, unknown>): Checkpoint {
    const inherited = new Map(this.#used);
    for (const address of inherited.keys()) if (changed.has(address)) inherited.set(address, changed.get(address));
    for (const [address, row] of latest.rows) inherited.set(address, row);
    return new Checkpoint(version, this.#load, inherited);
  }
}

/** One stream's rows at one version. It never changes. */
export class View extends Rows {
  readonly projection: Projection;
  readonly version: number;
  readonly base: Checkpoint;
  readonly changes: ReadonlyMap<string, unknown>;

  constructor(projection: Projection, base: Checkpoint, version = base.version, changes: RowMap = new Map()) {
    super();
    this.projection = projection;
    this.base = base;
    this.version = version;
    this.changes = changes;
  }

  row(address: string): unknown {
    const changed = this.changes.get(address);
    return changed === undefined ? this.base.row(address) : changed;
  }

  /** The view after these events, which need not be in the log. */
  with(events: readonly RecordedEvent[]): View {
    return new Fold(this).apply(events).unsaved();
  }
}

/** Runs the reducers on from a view, and sets rows aside at each checkpoint that it passes. */
export class Fold extends ViewDraft {
  readonly checkpoints: CheckpointRows[] = [];
  readonly #start: View;
  /** All the rows of `checkpoints`. */
  readonly #settled: RowMap = new Map();
  #recent: RowMap;
  #version: number;

  static fromStart(projection: Projection): Fold {
    return new Fold(new View(projection, new Checkpoint(0, () => undefined)));
  }

  constructor(start: View) {
    super();
    this.#start = start;
    this.#recent = new Map(start.changes);
    this.#version = start.version;
  }

  apply(events: readonly RecordedEvent[]): this {
    const { projection } = this.#start;
    for (const event of events) {
      reduce(projection, this, event);
      this.#version = event.version;
      if (event.version % projection.checkpointEvery !== 0) continue;
      this.checkpoints.push({ version: event.version, rows: this.#recent });
      for (const [address, row] of this.#recent) this.#settled.set(address, row);
      this.#recent = new Map();
    }
    return this;
  }

  row(address: string): unknown {
    const recent = this.#recent.get(address);
    if (recent !== undefined) return recent;
    const settled = this.#settled.get(address);
    return settled === undefined ? this.#start.base.row(address) : settled;
  }

  protected setRow(address: string, row: unknown): void {
    this.#recent.set(address, row);
  }

  /** The result, resting on the checkpoint that the fold began from. */
  unsaved(): View {
    const changes = this.checkpoints.length === 0 ? this.#recent : new Map([...this.#settled, ...this.#recent]);
    return new View(this.#start.projection, this.#start.base, this.#version, changes);
  }

  /** The result, once `checkpoints` are in the store. */
  saved(): View {
    const latest = this.checkpoints.at(-1);
    if (!latest) return this.unsaved();
    const base = this.#start.base.followedBy(latest.version, latest, this.#settled);
    return new View(this.#start.projection, base, this.#version, this.#recent);
  }
}
