import { LorelogError } from "../domain/errors.js";
import { pause } from "../domain/time-slice.js";

/**
 * For each step of a loop that can be long. Reads of a local log never wait, so without this no other chat would be
 * served until the loop ends, and closing the engine would have to wait for all of it.
 */
export async function yieldToEventLoop({ closing }: { closing: AbortSignal }, signal?: AbortSignal): Promise<void> {
  signal?.throwIfAborted();
  const turn = pause();
  if (!turn) return;
  await turn;
  if (closing.aborted) throw new LorelogError("engine_closed", "The engine was closed during the call. Open another.");
}
