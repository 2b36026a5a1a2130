import { setImmediate as nextTurn } from "node:timers/promises";
import { hasCode } from "../domain/errors.js";
import type { Cursor, EventLog, FeedEvent } from "./log.js";

const pageSize = 512;

/** Catches up, then follows live until aborted. It reads only when asked, so a slow reader holds one page. */
export async function* followFeed(
  log: EventLog,
  after: Cursor | undefined,
  signal: AbortSignal,
): AsyncGenerator<FeedEvent> {
  let cursor = after;
  let behind = true;
  let wake = () => {};
  const notice = () => {
    behind = true;
    wake();
  };
  const commits = log.committed$.subscribe(notice);
  const poll = setInterval(notice, log.pollMs);
  signal.addEventListener("abort", notice);
  try {
    while (!signal.aborted) {
      behind = false;
      const page = await log.feed(cursor, pageSize).catch(nothingWhileAway);
      cursor = page.at(-1)?.cursor ?? cursor;
      yield* page;
      if (behind || page.length === pageSize) await nextTurn();
      else await new Promise<void>((resolve) => (wake = resolve));
    }
  } finally {
    clearInterval(poll);
    commits.unsubscribe();
    signal.removeEventListener("abort", notice);
  }
}

/** A follower outlasts a restart of the database. */
function nothingWhileAway(error: unknown): FeedEvent[] {
  if (hasCode(error, "storage_unavailable")) return [];
  throw error;
}
