import type { FinishReason, Usage } from "../domain/generation.js";
import type { Model, ModelRequest } from "./model.js";

/** A reply's text, or its parts. A tool call's `arguments` are an object, or JSON text as a model would write it. */
export type ScriptedReply =
  | string
  | {
      text?: string;
      think?: string;
      toolCalls?: readonly { name: string; arguments?: object | string }[];
      finishReason?: FinishReason;
      usage?: Usage;
    };

/** A model for demos and tests. It streams the given replies in turn, round and round, or what a function returns. */
export function scriptedModel(
  script: readonly ScriptedReply[] | ((request: ModelRequest) => ScriptedReply | Promise<ScriptedReply>),
): Model {
  let turn = 0;
  let calls = 0;
  return {
    async *stream(request) {
      const given = typeof script === "function" ? await script(request) : (script[turn++ % script.length] ?? "");
      const reply = typeof given === "string" ? { text: given } : given;
      for (const type of ["think", "text"] as const) {
        for (const word of reply[type]?.split(/(?<=\s)(?=\S)/) ?? []) {
          request.signal?.throwIfAborted();
          yield { type, text: word };
        }
      }
      for (const { name, arguments: args = {} } of reply.toolCalls ?? []) {
        const written = typeof args === "string" ? args : JSON.stringify(args);
        yield { type: "tool-call", call: { id: `call_${++calls}`, name, arguments: written } };
      }
      if (reply.usage) yield { type: "receipt", usage: reply.usage };
      yield { type: "finish", reason: reply.finishReason ?? "stop" };
    },
  };
}
