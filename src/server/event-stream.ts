import { once } from "node:events";
import type { OutgoingHttpHeaders } from "node:http";
import type { FastifyReply, FastifyRequest } from "fastify";
import { isLarge, jsonBytes, onAbort } from "../slicing.js";
import { problemOf } from "./problem.js";

export interface ServerEvent {
  event?: string;
  id?: string;
  /** Sent as JSON, which keeps any text on one line. */
  data: unknown;
}

/** Gives a promise when the socket has no room, which must be awaited before the next event. */
export type Send = (event: ServerEvent) => Promise<void> | undefined;

/** The end of an OpenAI stream is the one `data` that is not JSON. */
export const doneMark = Symbol("[DONE]");

export function wantsEvents({ headers }: FastifyRequest): boolean {
  return headers.accept?.includes("text/event-stream") ?? false;
}

function frameStart({ event, id }: ServerEvent): string {
  return `${event === undefined ? "" : `event: ${event}\n`}${id === undefined ? "" : `id: ${id}\n`}data: `;
}

function frame(event: ServerEvent): string {
  return `${frameStart(event)}${event.data === doneMark ? "[DONE]" : JSON.stringify(event.data)}\n\n`;
}

async function* largeFrame(event: ServerEvent): AsyncGenerator<Buffer | string> {
  yield frameStart(event);
  yield* jsonBytes(event.data);
  yield "\n\n";
}

/**
 * Answers with server-sent events. A slow reader holds one event and one socket buffer. `gone` aborts when the
 * client leaves or `until` does. A failure is sent as an `error` event.
 */
export async function sendEvents(
  reply: FastifyReply,
  events: (send: Send, gone: AbortSignal) => Promise<void>,
  until?: AbortSignal,
): Promise<void> {
  const { raw: response, request } = reply;
  const { slowReaderMs, heartbeatMs } = reply.server.service.limits;
  reply.hijack();
  if (response.destroyed) return;
  const gone = new AbortController();
  const leave = () => gone.abort();
  response.once("close", leave);
  const unlink = onAbort(until, leave);
  response.writeHead(200, {
    ...(reply.getHeaders() as OutgoingHttpHeaders),
    "content-type": "text/event-stream",
    "cache-control": "no-store",
    "x-accel-buffering": "no",
  });
  response.write(":\n\n");

  let inFrame = false;
  const heartbeat = setInterval(async () => {
    if (!(await request.caller.admitted().catch(() => false))) response.destroy();
    else if (!inFrame && !response.writableNeedDrain && !response.writableEnded) response.write(":\n\n");
  }, heartbeatMs);
  const drained = async () => {
    const patience = setTimeout(() => response.destroy(), slowReaderMs);
    await once(response, "drain", { signal: gone.signal }).finally(() => clearTimeout(patience));
  };
  const sendLarge = async (event: ServerEvent) => {
    inFrame = true;
    for await (const piece of largeFrame(event)) if (!response.write(piece)) await drained();
    inFrame = false;
  };
  const send: Send = (event) => {
    if (isLarge(event.data)) return sendLarge(event);
    return response.write(frame(event)) ? undefined : drained();
  };
  try {
    await events(send, gone.signal);
  } catch (error) {
    if (!gone.signal.aborted) response.write(frame({ event: "error", data: problemOf(error, request) }));
  } finally {
    clearInterval(heartbeat);
    unlink();
    response.off("close", leave).end();
  }
}
