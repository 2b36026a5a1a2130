/** Calls back at once if the signal has aborted. Returns the way to stop listening. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal?.aborted) listener();
  signal?.addEventListener("abort", listener, { once: true });
  return () => signal?.removeEventListener("abort", listener);
}

/** Until it is released. `AbortSignal.any` would leave a trace of every call on the engine's long-lived signal. */
export function anySignal(sources: readonly (AbortSignal | undefined)[]): { signal: AbortSignal; release(): void } {
  const controller = new AbortController();
  const stops = sources.map((source) => onAbort(source, () => controller.abort(source?.reason)));
  const release = () => {
    for (const stop of stops) stop();
  };
  return { signal: controller.signal, release };
}

/** Rejects when the signal aborts, as a host's model, tool or provider may ignore it. */
export function untilAborted<T>(signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
  if (!signal) return work();
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const stopListening = onAbort(signal, () => reject(signal.reason));
    work().then(resolve, reject).finally(stopListening);
  });
}
