/**
 * Runs `work` with a signal that aborts at the deadline or with `outer`. It rejects at that moment, with `late()` or
 * with `outer`'s reason, even if the work ignores its signal.
 */
export async function withDeadline<T>(
  { ms, late, outer }: { ms: number; late: () => Error; outer: readonly (AbortSignal | undefined)[] },
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  for (const signal of outer) signal?.throwIfAborted();
  const controller = new AbortController();
  const { signal } = controller;
  const aborted = new Promise<never>((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
  const follow = (event: Event) => controller.abort((event.target as AbortSignal).reason);
  const timer = setTimeout(() => controller.abort(late()), ms);
  for (const source of outer) source?.addEventListener("abort", follow);
  try {
    return await Promise.race([aborted, work(signal)]);
  } finally {
    clearTimeout(timer);
    for (const source of outer) source?.removeEventListener("abort", follow);
  }
}
