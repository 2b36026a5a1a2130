import { type Draft, produce } from "immer";
import { LorelogError } from "../domain/errors.js";
import type { EventData, EventType } from "../events/catalogue.js";
import type { RecordedEvent } from "../events/log.js";
import type { StreamKind } from "../events/stream.js";

/** A named set of JSON rows in one stream's view. A table with one row needs no key. */
export interface Table<Row> {
  readonly prefix: string;
  /** Never set; it carries the row's type. */
  readonly row?: Row;
}

export function table<Row>(name: string): Table<Row> {
  return { prefix: `${name}:` };
}

export abstract class Rows {
  abstract row(address: string): unknown;

  get<Row>(from: Table<Row>, key = ""): Row | undefined {
    return (this.row(from.prefix + key) ?? undefined) as Row | undefined;
  }

  /** For a row that earlier events must have made. */
  require<Row>(from: Table<Row>, key = ""): Row {
    const row = this.get(from, key);
    if (row !== undefined) return row;
    throw new LorelogError("storage_damaged", `A view lacks its row "${from.prefix}${key}". Rebuild the views.`);
  }
}

/** What a reducer works on. */
export abstract class ViewDraft extends Rows {
  protected abstract setRow(address: string, row: unknown): void;

  put<Row>(into: Table<Row>, key: string, row: Row): void {
    this.setRow(into.prefix + key, row);
  }

  update<Row>(into: Table<Row>, key: string, recipe: (row: Draft<Row>) => void): void {
    this.put(into, key, produce(this.require(into, key), recipe));
  }

  remove(from: Table<unknown>, key = ""): void {
    this.setRow(from.prefix + key, null);
  }
}

type Reducer<Type extends EventType> = (view: ViewDraft, data: EventData<Type>, event: RecordedEvent) => void;

/** A pure fold of one stream's events into rows. */
export interface Projection {
  readonly name: string;
  /** Raise it when the reducers change; the views are then made again from the log. */
  readonly version: number;
  readonly streams: readonly StreamKind[];
  /** Rows are saved at each multiple of this version. Any other moment is that checkpoint and a short fold. */
  readonly checkpointEvery: number;
  readonly on: { readonly [Type in EventType]?: Reducer<Type> };
}

export function reduce(projection: Projection, view: ViewDraft, event: RecordedEvent): void {
  (projection.on[event.type] as Reducer<EventType> | undefined)?.(view, event.data, event);
}
