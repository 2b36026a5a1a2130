import { randomUUID } from "node:crypto";
import type { Reply } from "../../index.js";
import { doneMark, type Send } from "../event-stream.js";
import type { Run } from "../run.js";
import { type ChatCompletion, type CompletionRequest, finishReasonOf, usageOf } from "./wire.js";

function heading({ model }: CompletionRequest) {
  return { id: `chatcmpl-${randomUUID()}`, created: Math.floor(Date.now() / 1000), model };
}

export function wholeAnswer(request: CompletionRequest, reply: Reply): ChatCompletion {
  const reasoning = reply.blocks.map(({ type, text }) => (type === "think" ? text : "")).join("");
  return {
    ...heading(request),
    object: "chat.completion",
    choices: [
      {
        index: 0,
        message: { role: "assistant", content: reply.text, reasoning_content: reasoning || undefined, refusal: null },
        logprobs: null,
        finish_reason: finishReasonOf(reply.finishReason),
      },
    ],
    usage: usageOf(reply),
  };
}

/** The deltas are the model's output, before regexes and macros. The finishing chunk has the final form, as `lorelog.text`. */
export async function streamAnswer(request: CompletionRequest, run: Run, send: Send, gone: AbortSignal): Promise<void> {
  const head = { ...heading(request), object: "chat.completion.chunk" };
  const chunk = (delta: object, finish_reason: string | null = null) => ({
    ...head,
    choices: [{ index: 0, delta, logprobs: null, finish_reason }],
  });
  await send({ data: chunk({ role: "assistant", content: "" }) });
  await run.follow((step) => {
    if (step.event !== "delta") return undefined;
    const { type, text } = step.data;
    return send({ data: chunk(type === "think" ? { reasoning_content: text } : { content: text }) });
  }, gone);
  const reply = await run.result;
  const lorelog = { text: reply.text, messageId: reply.message?.id };
  await send({ data: { ...chunk({}, finishReasonOf(reply.finishReason)), lorelog } });
  if (request.stream_options?.include_usage)
    await send({ data: { ...head, choices: [], usage: usageOf(reply) ?? null } });
  await send({ data: doneMark });
}
