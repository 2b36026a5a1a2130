/** A signal goes through all its listeners to add one, and the engine's has one for each of thousands of open replies. */
const audiences = new WeakMap<AbortSignal, Audience>();

class Audience extends Set<() => void> {
  handleEvent(): void {
    for (const listener of this) listener();
  }
}

/** Calls back at once if the signal has aborted. Returns the way to stop listening. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal?.aborted) listener();
  if (!signal || signal.aborted) return () => {};
  const audience = audiences.get(signal) ?? new Audience();
  audiences.set(signal, audience.add(listener));
  if (audience.size === 1) signal.addEventListener("abort", audience, { once: true });
  return () => {
    if (audience.delete(listener) && audience.size === 0) signal.removeEventListener("abort", audience);
  };
}

export interface LinkedSignal {
  signal: AbortSignal;
  abort(reason?: unknown): void;
  /** Stops following the sources. */
  release(): void;
}

/** Aborts with any of the sources. `AbortSignal.any` would leave a trace of every call on the engine's long-lived signal. */
export function anySignal(sources: readonly (AbortSignal | undefined)[]): LinkedSignal {
  const controller = new AbortController();
  const stops = sources.map((source) => onAbort(source, () => controller.abort(source?.reason)));
  const release = () => {
    for (const stop of stops) stop();
  };
  return { signal: controller.signal, release, abort: (reason) => controller.abort(reason) };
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
