import type { FastifyReply } from "fastify";
import { z } from "zod";
import type { AssetSummary } from "../../index.js";
import { idSchema } from "../../schemas.js";
import type { Api } from "../api.js";
import { sendEvents } from "../event-stream.js";
import { streamAnswer, wholeAnswer } from "../openai/answer.js";
import { addOnce, cardNamed, keptChat } from "../openai/kept-chat.js";
import {
  type CompletionRequest,
  completionRequestSchema,
  completionSchema,
  historyOf,
  samplingOf,
} from "../openai/wire.js";
import { jsonOrEvents } from "../openapi.js";
import { Problem } from "../problem.js";
import { commandOptions, headerText, keyHeaders } from "../request.js";
import type { Run } from "../run.js";

const tags = ["openai"];
const config = { openAi: true };
const modelSchema = z.object({ id: z.string(), object: z.literal("model"), created: z.int(), owned_by: z.string() });
const header = (description: string) => z.string().optional().describe(`${description} Percent-encoded.`);
const headers = keyHeaders.pick({ "idempotency-key": true, "lorelog-api-key": true }).extend({
  "lorelog-chat": header("Keeps the chat under this id. Only the request's last message is then added."),
  "lorelog-preset": header("The preset of a chat that this request makes."),
  "lorelog-persona": header("A saved persona, for a chat that this request makes."),
  "lorelog-connection": header("The name of one of the server's connections."),
});

function modelOf({ updatedAt, owner = "shared" }: AssetSummary, id: string): z.output<typeof modelSchema> {
  return { id, object: "model", created: Math.floor(updatedAt / 1000), owned_by: owner };
}

export function openAiRoutes(api: Api): void {
  const { openGenerations, streams, limits } = api.service;

  api.get(
    "/v1/models",
    {
      config,
      schema: {
        tags,
        operationId: "listModels",
        summary: "List the caller's characters, as OpenAI lists models",
        response: { 200: z.object({ object: z.literal("list"), data: z.array(modelSchema) }) },
      },
    },
    async ({ view }) => {
      const cards = await view.cards.list();
      const uses = new Map<string, number>();
      for (const word of cards.flatMap(({ id, name }) => [...new Set([id, name])]))
        uses.set(word, (uses.get(word) ?? 0) + 1);
      // People choose from this list, so a card goes by its name wherever that is enough.
      const isEnough = (name: string) => uses.get(name) === 1 && idSchema.safeParse(name).success;
      const data = cards.map((card) => modelOf(card, isEnough(card.name) ? card.name : card.id));
      return { object: "list" as const, data };
    },
  );

  api.get(
    "/v1/models/:id",
    {
      config,
      schema: {
        tags,
        operationId: "getModel",
        summary: "Read a character, as OpenAI gives a model",
        params: z.object({ id: idSchema }),
        response: { 200: modelSchema },
      },
    },
    async ({ view, params }) => modelOf(await cardNamed(view, params.id), params.id),
  );

  async function answer(body: CompletionRequest, reply: FastifyReply, start: () => Run) {
    if (!body.stream) return wholeAnswer(body, await start().result);
    await streams.during(reply.request.caller.owner, async () => {
      const run = start();
      await run.reaches(["delta"], limits.heartbeatMs);
      await sendEvents(reply, (send, gone) => streamAnswer(body, run, send, gone));
    });
  }

  api.post(
    "/v1/chat/completions",
    {
      config,
      schema: {
        tags,
        operationId: "createChatCompletion",
        summary: "Talk to a character with any OpenAI client",
        description:
          "Without Lorelog-Chat, the request's messages are the history, and only the call's bill is stored.",
        headers,
        body: completionRequestSchema,
        response: { 200: jsonOrEvents(completionSchema, "With `stream`: OpenAI's chunks, then [DONE].") },
      },
    },
    async (request, reply) => {
      const { view, body, caller } = request;
      const [id, preset, persona, connection] = ["chat", "preset", "persona", "connection"].map((name) =>
        headerText(request, `lorelog-${name}`),
      );
      const bindings = { card: body.model, preset, persona };
      const options = { ...samplingOf(body), connection, apiKey: request.headers["lorelog-api-key"] };
      const messages = historyOf(body);

      if (id === undefined) {
        const cancel = new AbortController();
        reply.raw.once("close", () => cancel.abort(new Problem("generation_ended", "The client left.")));
        const draft = await view.chats.draft({ ...bindings, messages });
        return answer(body, reply, () => openGenerations.runDraft(caller.owner, draft, options, cancel));
      }

      const { chat, speaker } = await keptChat(view, { ...bindings, id });
      const idempotencyKey = await addOnce(chat, messages, {
        idempotencyKey: commandOptions(request).idempotencyKey,
        retry: Number(request.headers["x-stainless-retry-count"]) > 0,
      });
      return answer(body, reply, () =>
        openGenerations.run(caller.owner, chat, { ...options, speaker, idempotencyKey }),
      );
    },
  );
}
