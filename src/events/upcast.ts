import { LorelogError } from "../domain/errors.js";
import { catalogue, type EventType, type NewEvent } from "./catalogue.js";
import type { Upcaster } from "./event-definition.js";

type Upcasters = Readonly<Record<string, { upcasters: readonly Upcaster[] }>>;

export function schemaVersionOf(type: EventType): number {
  return catalogue[type].upcasters.length + 1;
}

/** Brings stored data to today's schema. The stored event is never rewritten. */
export function upcast(type: string, schema: number, data: object, known: Upcasters = catalogue): NewEvent {
  const upcasters = Object.hasOwn(known, type) ? known[type]?.upcasters : undefined;
  if (!upcasters || schema > upcasters.length + 1) {
    throw new LorelogError(
      "unsupported_format",
      `The log holds a "${type}" event of schema ${schema}, which a newer lorelog wrote. Upgrade lorelog.`,
    );
  }
  const current = upcasters.slice(schema - 1).reduce((older, upcaster) => upcaster(older as never), data);
  return { type, data: current } as NewEvent;
}
