import { EventEmitter, on } from "node:events";
import { anySignal } from "../domain/abort.js";
import type { Model, ModelChunk, ModelRequest } from "./model.js";
import type { Emit } from "./protocols/protocol.js";

/*
 * A reply has hundreds of chunks, and an async generator spends several promises on each. So our own models hand their
 * chunks on by plain calls, and `stream` is what they show to others.
 */

/** Resolves when the answer has ended. `take` must not throw: to end an answer early, abort its request. */
export type Read = (request: ModelRequest, take: Emit) => Promise<void>;

const reads = new WeakMap<Model["stream"], Read>();

/** The `stream` of a model that is written as a `Read`. */
export function streamOf(read: Read): Model["stream"] {
  async function* stream(request: ModelRequest): AsyncGenerator<ModelChunk> {
    const answer = new EventEmitter();
    const chunks = on(answer, "chunk", { close: ["end"] });
    const { signal, release, abort } = anySignal([request.signal]);
    const reading = read({ ...request, signal }, (chunk) => answer.emit("chunk", chunk));
    const end = () => answer.emit("end");
    reading.then(end, end);
    try {
      for await (const [chunk] of chunks) yield chunk;
      await reading;
    } finally {
      abort();
      release();
    }
  }
  reads.set(stream, read);
  return stream;
}

export function readOf(model: Model): Read {
  const iterate: Read = async (request, take) => {
    for await (const chunk of model.stream(request)) {
      request.signal?.throwIfAborted();
      take(chunk);
    }
  };
  return reads.get(model.stream) ?? iterate;
}

/** Reads one answer. What `take` throws ends the request, and is thrown in its place. */
export async function readModel(model: Model, request: ModelRequest, take: Emit): Promise<void> {
  const { signal, release, abort } = anySignal([request.signal]);
  try {
    await readOf(model)({ ...request, signal }, (chunk) => {
      try {
        if (!signal.aborted) take(chunk);
      } catch (error) {
        abort(error);
      }
    });
  } finally {
    release();
    signal.throwIfAborted();
  }
}
