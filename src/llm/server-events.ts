import { createParser } from "eventsource-parser";
import type { ModelChunk } from "./model.js";
import { done, type Emit, type Reader } from "./protocols/protocol.js";
import { brokenOff, ProviderFailure } from "./provider-failure.js";

/** Reads a stream of server-sent events. The text of the events that came in one piece goes on as one chunk. */
export async function readEvents(
  pieces: (take: (piece: string) => void) => Promise<void>,
  read: (emit: Emit) => Reader,
  take: Emit,
): Promise<void> {
  const ready: ModelChunk[] = [];
  const reader = read((chunk) => {
    const last = ready.at(-1);
    if (last?.type === chunk.type && "text" in last && "text" in chunk) last.text += chunk.text;
    else ready.push(chunk);
  });
  const parser = createParser({ onEvent: ({ data }) => data && reader.take(eventOf(data)) });
  const passOn = () => {
    for (const chunk of ready.splice(0)) take(chunk);
  };
  let ended = false;
  try {
    await pieces((piece) => {
      parser.feed(piece);
      passOn();
    });
    // Some servers leave out the blank line after their last event. One that does not parse was cut off.
    ended = true;
    parser.feed("\n\n");
  } catch (error) {
    // Reading to the end keeps the socket for the next request, but a break after the reply is no loss.
    if (!reader.finished()) throw ended && error instanceof SyntaxError ? brokenOff() : error;
  } finally {
    passOn();
  }
  reader.end();
  passOn();
}

function eventOf(data: string): unknown {
  if (data.startsWith(done)) return done;
  const event = JSON.parse(data);
  if (event.error) throw ProviderFailure.ofEvent(event.error);
  return event;
}
