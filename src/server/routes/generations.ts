import { z } from "zod";
import { beginOptionsSchema, completionSchema, generationTypeSchema, idSchema, textSchema } from "../../schemas.js";
import type { Api } from "../api.js";
import { type Send, sendEvents, wantsEvents } from "../event-stream.js";
import { jsonOrEvents, noContent } from "../openapi.js";
import { chatOf, chatParams, commandHeaders, commandOptions, keyHeaders } from "../request.js";
import { promptSchema, replySchema, searchReportSchema, time } from "../resources.js";
import { Run } from "../run.js";

const tags = ["generations"];
const path = "/v1/chats/:chat/generations";
const generationParams = chatParams.extend({ generation: idSchema });

/** The fields are picked one by one, so that no option of the library reaches an owner unseen. */
const beginSchema = beginOptionsSchema.pick({
  type: true,
  speaker: true,
  quietPrompt: true,
  inject: true,
  seed: true,
  now: true,
  timeoutMs: true,
  samplers: true,
  maxResponse: true,
});
const runSchema = beginSchema.extend({
  messageId: idSchema.optional().describe("The caller's id for the reply."),
  connection: idSchema.optional().describe("The name of one of the server's connections."),
  displayText: z.boolean().optional().describe("Adds `displayText` to the reply."),
  keepPartial: z.boolean().optional().describe("After a failure, store the text that has come."),
});

const stateSchema = z.object({
  id: z.string(),
  type: generationTypeSchema,
  status: z.enum(["running", "completed", "failed", "cancelled", "expired"]),
  expiresAt: time,
  reply: replySchema.optional(),
  reason: z.string().optional(),
});

/** The prompt is a hundred times the reply, and whoever wants it can ask for it. */
async function replyOf(run: Run) {
  const { prompt: _, buildMs: __, ...reply } = await run.result;
  return reply;
}

async function sendRun(run: Run, send: Send, gone: AbortSignal): Promise<void> {
  await run.follow(send, gone);
  await send({ event: "reply", data: await replyOf(run) });
}

export function generationRoutes(api: Api): void {
  const { openGenerations, limits, streams, overdue } = api.service;

  api.post(
    path,
    {
      schema: {
        tags,
        operationId: "generate",
        summary: "Generate a reply with the server's model",
        description: "It runs to its end even if the client leaves. A retry with the same Idempotency-Key gets it.",
        params: chatParams,
        headers: keyHeaders,
        body: runSchema,
        response: {
          200: jsonOrEvents(replySchema, "`search`s, `started`, `delta`s, and then `reply` (a Reply) or `error`."),
        },
      },
    },
    async (request, reply) => {
      const { owner } = request.caller;
      const chat = await chatOf(request);
      const options = { ...request.body, ...commandOptions(request), apiKey: request.headers["lorelog-api-key"] };
      const start = () => openGenerations.run(owner, chat, options);
      if (!wantsEvents(request)) return replyOf(start());
      await streams.during(owner, async () => {
        const run = start();
        await run.reaches(["search", "started"], limits.heartbeatMs);
        await sendEvents(reply, (send, gone) => sendRun(run, send, gone));
      });
    },
  );

  api.post(
    `${path}/begin`,
    {
      schema: {
        tags,
        operationId: "beginGeneration",
        summary: "Build the prompt and lock the chat, for a caller that runs its own model",
        params: chatParams,
        headers: commandHeaders,
        body: beginSchema,
        response: {
          201: z.object({
            id: z.string(),
            type: generationTypeSchema,
            expiresAt: time,
            prompt: promptSchema,
            search: searchReportSchema.optional(),
          }),
        },
      },
    },
    async (request, reply) => {
      const options = { ...request.body, ...commandOptions(request) };
      const begun = await openGenerations.begin(request.caller.owner, await chatOf(request), options);
      const { id, type, expiresAt, prompt, search } = begun;
      reply.code(201);
      return { id, type, expiresAt, prompt, search };
    },
  );

  api.get(
    `${path}/:generation`,
    {
      schema: {
        tags,
        operationId: "getGeneration",
        summary: "Read how a generation stands, and its reply if it has one; or attach to its stream",
        params: generationParams,
        response: {
          200: jsonOrEvents(stateSchema, "`started`, `delta`s from the first, and then `reply` (a Reply) or `error`."),
        },
      },
    },
    async (request, reply) => {
      const generation = (await chatOf(request)).generation(request.params.generation);
      // An unknown id is a 404, and no stream.
      const state = await generation.state();
      if (!wantsEvents(request)) return state;
      const follow = (send: Send, gone: AbortSignal) =>
        sendRun(new Run((hooks) => generation.attach({ ...hooks, signal: gone })), send, gone);
      await streams.during(request.caller.owner, () => sendEvents(reply, follow, overdue));
    },
  );

  api.post(
    `${path}/:generation/stop`,
    {
      schema: {
        tags,
        operationId: "stopGeneration",
        summary: "End a generation now, and store and bill the text so far. Repeating it is a safe retry",
        params: generationParams,
        response: { 200: stateSchema },
      },
    },
    async (request) => (await chatOf(request)).generation(request.params.generation).stop(),
  );

  api.post(
    `${path}/:generation/complete`,
    {
      schema: {
        tags,
        operationId: "completeGeneration",
        summary: "Store the model's answer. Repeating it is a safe retry",
        params: generationParams,
        body: completionSchema,
        response: { 200: replySchema },
      },
    },
    async (request) => {
      const [chat, id] = [await chatOf(request), request.params.generation];
      const completed = await chat.generation(id).complete(request.body);
      await openGenerations.ended(chat, id, "completed");
      return completed;
    },
  );

  api.post(
    `${path}/:generation/fail`,
    {
      schema: {
        tags,
        operationId: "failGeneration",
        summary: "Record that the caller's model failed, and free the chat",
        params: generationParams,
        body: z.strictObject({ reason: textSchema.optional() }),
        response: noContent,
      },
    },
    async (request, reply) => {
      const [chat, id] = [await chatOf(request), request.params.generation];
      await chat.generation(id).fail(request.body.reason);
      await openGenerations.ended(chat, id, "failed");
      reply.code(204);
    },
  );

  api.post(
    `${path}/:generation/cancel`,
    {
      schema: {
        tags,
        operationId: "cancelGeneration",
        summary: "End a generation, and keep no reply. Its call is still billed",
        params: generationParams,
        response: noContent,
      },
    },
    async (request, reply) => {
      const [chat, id] = [await chatOf(request), request.params.generation];
      await chat.generation(id).cancel();
      await openGenerations.ended(chat, id, "cancelled");
      reply.code(204);
    },
  );
}
