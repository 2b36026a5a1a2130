import type { Model, ModelRequest } from "./model.js";

/** A model for demos and tests. It streams the given replies in turn, round and round, or what a function returns. */
export function scriptedModel(
  script: readonly string[] | ((request: ModelRequest) => string | Promise<string>),
): Model {
  let turn = 0;
  return {
    async *stream(request) {
      const reply = typeof script === "function" ? await script(request) : (script[turn++ % script.length] ?? "");
      for (const word of reply.split(/(?<=\s)(?=\S)/)) {
        request.signal?.throwIfAborted();
        yield { type: "text", text: word };
      }
      yield { type: "finish", reason: "stop" };
    },
  };
}
