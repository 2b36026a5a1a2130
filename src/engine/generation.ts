import type { MacroRun } from "../domain/build-record.js";
import { LorelogError, messageOf } from "../domain/errors.js";
import type { GenerationType } from "../domain/generation.js";
import type { Block } from "../domain/message.js";
import type { Stream } from "../events/stream.js";
import { askModel } from "../llm/answer.js";
import type { Model } from "../llm/model.js";
import { parseArgument } from "./arguments.js";
import { runCommand } from "./chat-command.js";
import {
  abandonGeneration,
  type Completion,
  completeGeneration,
  completionSchema,
  type Ending,
  type Reply,
} from "./generation-end.js";
import { type BeginOptions, beginOptionsSchema, type Start, startGeneration } from "./generation-start.js";
import type { Runtime } from "./runtime.js";
import type { Prompt } from "./turn.js";

/** A generation that holds its chat's lock until one of these three ends it. Any process may do so. */
export interface Generation {
  readonly id: string;
  /** Runs the post-gen macros, and stores the reply with the generation's writes. Repeating it is a safe retry. */
  complete(completion: Completion): Promise<Reply>;
  /** Frees the chat, and leaves no reply and no writes. */
  fail(reason?: unknown): Promise<void>;
  cancel(): Promise<void>;
}

export interface BegunGeneration extends Generation {
  readonly type: GenerationType;
  readonly prompt: Prompt;
  readonly expiresAt: number;
}

export interface GenerateOptions extends BeginOptions {
  /** The host's id for the reply. */
  messageId?: string;
  /** In place of the engine's model. */
  model?: Model;
  /** Gets the model's raw output as it comes. The result has the final form. */
  onChunk?: (chunk: Block) => void;
  /** Aborting cancels the generation, and rejects with the signal's reason. */
  signal?: AbortSignal;
}

const longestReason = 2000;

/** `call` guards each public call; `generate` is one call as a whole, so that closing waits for its end. */
export function generationHandle(
  runtime: Runtime,
  stream: Stream,
  id: string,
  call = runtime.call.bind(runtime),
): Generation {
  const abandon = (event: Parameters<typeof abandonGeneration>[1]) =>
    call(async () => void (await runCommand(runtime, stream, (state) => abandonGeneration(state, event))));
  return {
    id,
    complete: (completion) =>
      call(async () => {
        const parsed = parseArgument(completionSchema, completion, "completion");
        const { decision } = await runCommand(runtime, stream, (state) => completeGeneration(state, id, parsed));
        const { completed, reply, repeated } = decision as Ending;
        if (!repeated) publishLogs(runtime, stream, completed.macros);
        return reply;
      }),
    fail: (reason = "No reason was given.") =>
      abandon({ type: "generation.failed", data: { id, reason: messageOf(reason).slice(0, longestReason) } }),
    cancel: () => abandon({ type: "generation.cancelled", data: { id } }),
  };
}

export async function beginGeneration(
  runtime: Runtime,
  stream: Stream,
  options: BeginOptions,
): Promise<BegunGeneration> {
  const parsed = parseArgument(beginOptionsSchema, options, "options");
  const { decision } = await runCommand(runtime, stream, (state) => startGeneration(state, parsed), parsed);
  const { started, prompt } = decision as Start;
  publishLogs(runtime, stream, started.build.macros);
  return { ...generationHandle(runtime, stream, started.id), type: started.type, expiresAt: started.expiresAt, prompt };
}

export async function generate(
  runtime: Runtime,
  stream: Stream,
  options: GenerateOptions,
): Promise<Reply & { prompt: Prompt }> {
  const { messageId, model = runtime.models.get(), onChunk, signal: callerSignal, ...beginOptions } = options;
  callerSignal?.throwIfAborted();
  const { id, prompt } = await beginGeneration(runtime, stream, beginOptions);
  const generation = generationHandle(runtime, stream, id, (work) => work());
  const signal = callerSignal ? AbortSignal.any([callerSignal, runtime.closing]) : runtime.closing;
  try {
    const { messages, maxResponse, samplers } = prompt;
    const { blocks, finishReason } = await askModel(model, { messages, maxResponse, samplers, signal }, { onChunk });
    return { ...(await generation.complete({ blocks, finishReason, messageId })), prompt };
  } catch (error) {
    // The first error is the one to report; if this fails too, the lock expires.
    await (signal.aborted ? generation.cancel() : generation.fail(error)).catch(() => {});
    callerSignal?.throwIfAborted();
    if (signal.aborted) throw new LorelogError("engine_closed", "The engine was closed during the generation.");
    if (error instanceof LorelogError) throw error;
    throw new LorelogError("model_failed", `The model failed: ${messageOf(error)}. Nothing was stored; try again.`, {
      cause: error,
    });
  }
}

export function publishLogs(runtime: Runtime, { owner, alias }: Stream, runs: readonly MacroRun[] = []): void {
  for (const { item, logs = [] } of runs) {
    for (const text of logs) runtime.macroLog$.next({ owner, chat: alias, item, text });
  }
}
