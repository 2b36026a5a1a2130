import type { FastifyReply } from "fastify";
import { z } from "zod";
import type { LogEvent } from "../../index.js";
import { weightOf } from "../../slicing.js";
import type { Api } from "../api.js";
import { type Send, sendEvents, wantsEvents } from "../event-stream.js";
import { jsonOrEvents } from "../openapi.js";
import { type Page, pageBytes, pageQuery, pageSchema } from "../paging.js";
import { chatOf, chatParams, wholeNumber } from "../request.js";
import { time } from "../resources.js";

const tags = ["events"];
const eventSchema = z
  .object({
    type: z.string(),
    data: z.unknown(),
    kind: z.string().describe("What it happened to: a chat, a card, an owner..."),
    id: z.string(),
    owner: z.string().optional(),
    version: z.int(),
    time,
    cursor: z.string().optional(),
  })
  .meta({ id: "Event" });
const response = { 200: jsonOrEvents(pageSchema(eventSchema), "Each `data` is an Event. The stream stays open.") };

export function eventRoutes(api: Api): void {
  api.get(
    "/v1/events",
    {
      schema: {
        tags,
        operationId: "listEvents",
        summary: "Read or follow every event that the caller may see",
        querystring: pageQuery.extend({
          cursor: z.string().optional().describe("Start behind the event with this cursor, or at `now`."),
        }),
        headers: z.looseObject({ "last-event-id": z.string().optional() }),
        response,
      },
    },
    async (request, reply) => {
      const { view, query, headers } = request;
      const asked = headers["last-event-id"] || query.cursor;
      const after = asked === "now" ? await view.feedEnd() : asked;
      const idOf = ({ cursor = "" }: LogEvent) => cursor;
      if (!wantsEvents(request)) return firstPage(view.events({ after }), query.limit, idOf);
      // A bad cursor must be refused while there is still a status to give.
      await firstPage(view.events({ after, signal: AbortSignal.abort() }), 1, idOf);
      await follow(reply, (signal) => view.events({ after, follow: true, signal }), idOf, after);
    },
  );

  api.get(
    "/v1/chats/:chat/events",
    {
      schema: {
        tags,
        operationId: "listChatEvents",
        summary: "Read or follow one chat's events",
        params: chatParams,
        querystring: pageQuery.extend({ cursor: wholeNumber.default(0).describe("Start behind this version.") }),
        headers: z.looseObject({ "last-event-id": wholeNumber.optional() }),
        response,
      },
    },
    async (request, reply) => {
      const chat = await chatOf(request);
      const after = request.headers["last-event-id"] ?? request.query.cursor;
      const idOf = ({ version }: LogEvent) => String(version);
      if (!wantsEvents(request)) return firstPage(chat.events({ after }), request.query.limit, idOf);
      await follow(reply, (signal) => chat.events({ after, follow: true, signal }), idOf, String(after));
    },
  );
}

type IdOf = (event: LogEvent) => string;

async function firstPage(events: AsyncIterable<LogEvent>, limit: number, idOf: IdOf): Promise<Page<LogEvent>> {
  const items: LogEvent[] = [];
  let bytes = 0;
  for await (const event of events) {
    if (items.length === limit) return { items, next: idOf(items.at(-1) as LogEvent) };
    items.push(event);
    bytes += weightOf(event, pageBytes);
    // The next event may be as large, so it is not read just to learn whether there is one.
    if (bytes > pageBytes) return { items, next: idOf(event) };
  }
  return { items };
}

function follow(
  reply: FastifyReply,
  events: (signal: AbortSignal) => AsyncIterable<LogEvent>,
  idOf: IdOf,
  start: string | undefined,
): Promise<void> {
  const { streams, stopping } = reply.server.service;
  async function feed(send: Send, end: AbortSignal): Promise<void> {
    // With this id, a client that drops before the first event resumes from the same place.
    await send({ event: "ready", id: start, data: {} });
    for await (const event of events(end)) {
      if (end.aborted) return;
      await send({ id: idOf(event), data: event });
    }
  }
  return streams.during(reply.request.caller.owner, () => sendEvents(reply, feed, stopping));
}
