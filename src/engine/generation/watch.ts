import {
  auditTime,
  concatMap,
  defer,
  exhaustMap,
  filter,
  interval,
  map,
  merge,
  type Observable,
  repeat,
  share,
  take,
  timer,
} from "rxjs";
import { hasCode } from "../../domain/errors.js";
import { chatChanges$, latestChat } from "../chat/command.js";
import type { Runtime } from "../runtime.js";
import type { GenerationRef } from "./feature.js";

const longestSleepMs = 500;
/** A host's clock need not keep step with the timers. All open generations look at it on one timer. */
const clockChecks$ = interval(longestSleepMs).pipe(share());
const longestTimerMs = 2 ** 31 - 1;

/**
 * Emits once, when the generation has ended or expired, or its chat is gone. Another's may also lose its holder,
 * and one's own may be asked to stop.
 */
export function generationOver$(
  runtime: Runtime,
  { stream, id }: GenerationRef,
  expiresAt: number,
  { isAnothers = false } = {},
): Observable<"ended" | "expired" | "stopped"> {
  let stopped = false;
  const hasEnded = () =>
    latestChat(runtime, stream)
      .then((state) => {
        if (state.openGeneration?.id !== id) return true;
        if (isAnothers) return state.lockHasLapsed();
        stopped = state.openGeneration.stopped === true;
        return stopped;
      })
      .catch(
        // A log that cannot be read just now is no reason to drop a reply; the live tail reports it.
        (error) => hasCode(error, "chat_not_found"),
      );
  const ended$ = merge(
    chatChanges$(runtime, stream).pipe(auditTime(0), concatMap(hasEnded)),
    isAnothers ? timer(0, longestSleepMs).pipe(exhaustMap(hasEnded)) : [],
  ).pipe(filter(Boolean));
  const due$ = defer(() => timer(Math.max(1, Math.min(longestTimerMs, expiresAt - runtime.clock())))).pipe(repeat());
  const expired$ = merge(due$, clockChecks$).pipe(filter(() => expiresAt <= runtime.clock()));
  return merge(ended$, expired$).pipe(
    take(1),
    map(() => (stopped ? "stopped" : expiresAt <= runtime.clock() ? "expired" : "ended")),
  );
}
