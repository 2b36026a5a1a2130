import { createParser, type EventSourceMessage } from "eventsource-parser";
import { ServiceError } from "./request.js";

export interface Patience {
  /** How many times in a row a stream tries to connect again; 8 by default. The waits double from 0.25 s to 8 s. */
  retries?: number;
  /** A connection that is silent for this long counts as broken; 45,000 by default, or three of the service's heartbeats. */
  silenceMs?: number;
}

export interface StreamMessage {
  event?: string;
  id?: string;
  data: unknown;
}

type Connect = (signal: AbortSignal) => Promise<Response>;

/** Server-sent events, over as many connections as it takes. It ends only by throwing, or when its reader leaves. */
export async function* reconnecting(
  connect: Connect,
  { retries = 8, silenceMs = 45_000 }: Patience,
  signal?: AbortSignal,
): AsyncGenerator<StreamMessage> {
  for (let failures = 0; ; failures++) {
    signal?.throwIfAborted();
    let failure: unknown = new Error("The stream ended early.");
    const attempt = new AbortController();
    const abort = () => attempt.abort();
    signal?.addEventListener("abort", abort);
    try {
      for await (const messages of chunksOf(connect, attempt, silenceMs)) {
        for (const { data: json, ...names } of messages) {
          const data = JSON.parse(json);
          if (names.event === "error") throw new ServiceError(data.status, data);
          failures = 0;
          yield { ...names, data };
        }
      }
    } catch (error) {
      if (!isPassing(error)) throw error;
      failure = error;
    } finally {
      signal?.removeEventListener("abort", abort);
      abort();
    }
    signal?.throwIfAborted();
    if (failures >= retries) throw failure;
    await wait(Math.min(8000, 250 * 2 ** failures) * (0.75 + Math.random() / 2), signal);
  }
}

/** A model's failure is not tried again, as that may be paid for. */
function isPassing(error: unknown): boolean {
  if (!(error instanceof ServiceError)) return true;
  return error.code === "server_stopping" || (error.code === "http_error" && error.status >= 500);
}

async function* chunksOf(connect: Connect, attempt: AbortController, silenceMs: number) {
  const inTime = <T>(work: Promise<T>) => {
    const timer = setTimeout(() => attempt.abort(), silenceMs);
    return work.finally(() => clearTimeout(timer));
  };
  const response = await inTime(connect(attempt.signal));
  if (!response.ok || !response.body) {
    throw new ServiceError(response.status, await inTime(response.json()).catch(() => undefined));
  }
  const messages: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (message) => messages.push(message) });
  // A host's `fetch` may not pass the signal on.
  const reader = response.body.pipeThrough(new TextDecoderStream(), { signal: attempt.signal }).getReader();
  for (let chunk = await inTime(reader.read()); !chunk.done; chunk = await inTime(reader.read())) {
    parser.feed(chunk.value);
    yield messages.splice(0);
  }
}

function wait(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, ms);
    signal?.addEventListener("abort", end);
  });
}
