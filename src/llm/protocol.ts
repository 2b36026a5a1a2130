import type { ModelChunk, ModelRequest } from "./model.js";
import type { Wire } from "./wire.js";

export type Body = Record<string, unknown>;

/** One provider's way of asking and answering. */
export interface Protocol {
  /** The settings that a request can do without, least needed first, and how a refusal names each. */
  readonly optional: Record<string, RegExp>;
  /** Gives the request's body, for each attempt. `without` holds names from `optional`. */
  prepare(request: ModelRequest): (without: ReadonlySet<string>) => Body;
  /** Ends with a `finish` chunk, unless the stream broke off. */
  send(body: Body, wire: Wire): AsyncIterable<ModelChunk>;
}

export function namedByField(...fields: string[]): Record<string, RegExp> {
  return Object.fromEntries(fields.map((field) => [field, new RegExp(`\\b${field}\\b`, "i")]));
}

/** The client libraries only frame and parse. Keys, retries, time limits and logging are not theirs. */
export function clientOptions(baseURL: string, { fetch }: Wire) {
  return { baseURL, fetch, apiKey: "unused", maxRetries: 0, timeout: 86_400_000, logLevel: "off" } as const;
}

/** Reading to the end keeps the socket for the next request, but a break after the reply has `finished` is no loss. */
export async function* untilBreak<Event>(events: AsyncIterable<Event>, finished: () => unknown): AsyncGenerator<Event> {
  try {
    yield* events;
  } catch (error) {
    if (!finished()) throw error;
  }
}
