import { anySignal, untilAborted } from "./abort.js";

/**
 * Runs `work` with a signal that aborts at the deadline or with `outer`. It rejects at that moment, with `late()` or
 * with `outer`'s reason, even if the work ignores its signal.
 */
export async function withDeadline<T>(
  { ms, late, outer }: { ms: number; late: () => Error; outer: readonly (AbortSignal | undefined)[] },
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const { signal, release, abort } = anySignal(outer);
  const timer = setTimeout(() => abort(late()), ms);
  try {
    return await untilAborted(signal, () => work(signal));
  } finally {
    clearTimeout(timer);
    release();
  }
}
