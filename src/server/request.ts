import { hash } from "node:crypto";
import type { FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";
import type { Chat, CommandOptions } from "../index.js";
import { idSchema } from "../schemas.js";
import { Problem } from "./problem.js";

export const chatParams = z.object({ chat: idSchema });

/** Numbers and booleans in a path or query. */
export const wholeNumber = z.coerce.number().int().min(0);
export const flag = z.stringbool();

type ChatRequest = Pick<FastifyRequest, "view"> & { params: { chat: string } };

/** The chat that the path names, among those that the caller sees. */
export function chatOf(request: ChatRequest): Promise<Chat> {
  return request.view.chats.get(request.params.chat);
}

export const commandHeaders = z.looseObject({
  "if-match": z
    .string()
    .regex(/^(\*|\d{1,15}|(W\/)?"\d{1,15}")$/, 'expected a version, such as "12"')
    .optional()
    .describe("Fail with 412 unless this is the current version, as given by the ETag."),
  "idempotency-key": idSchema.optional().describe("A request whose key was seen is not carried out again."),
});

/** A header, as no part of a URL or a body is safe from a proxy's log. */
export const keyHeaders = commandHeaders.extend({
  "lorelog-api-key": z
    .string()
    .optional()
    .describe("The user's own key for the connection. It is neither stored nor logged."),
});

type CommandRequest = Pick<FastifyRequest, "method" | "url"> & { headers: z.output<typeof commandHeaders> };

/** For a route with `headers: commandHeaders`. A key holds for one method and path, so one key can serve a whole turn. */
export function commandOptions({ method, url, headers }: CommandRequest): CommandOptions {
  const key = headers["idempotency-key"];
  const version = headers["if-match"]?.match(/\d+/)?.[0];
  return {
    expectedVersion: version === undefined ? undefined : Number(version),
    idempotencyKey: key && digestOf(`${method} ${decodeURIComponent(url.replace(/\?.*/, ""))} ${key}`),
  };
}

export function digestOf(text: string): string {
  return hash("sha256", text).slice(0, 32);
}

export function etag(version: number): string {
  return `"${version}"`;
}

/** The version is read first, so the ETag is never newer than what the response shows. */
export async function chatToRead(request: ChatRequest, reply: FastifyReply): Promise<Chat> {
  const chat = await chatOf(request);
  reply.header("etag", etag(await chat.version()));
  return chat;
}

/** An id in a header is percent-encoded, as it is in a path. */
export function headerText({ headers }: FastifyRequest, name: string): string | undefined {
  const value = headers[name];
  if (value === undefined) return undefined;
  try {
    // Node reads a header's bytes as Latin-1, and curl sends UTF-8.
    return decodeURIComponent(new TextDecoder("utf-8", { fatal: true }).decode(Buffer.from(String(value), "latin1")));
  } catch {
    throw new Problem("invalid_argument", `The header ${name} is not percent-encoded UTF-8. Encode it as in a URL.`);
  }
}

/** For a route with `config: { upload: true }`. */
export function uploadOf({ body }: FastifyRequest): Uint8Array {
  if (body instanceof Uint8Array && body.length > 0) return body;
  throw new Problem("invalid_argument", "The body is empty. Send the file's bytes, as with curl --data-binary @file.");
}

/** For work that can take minutes. It counts against the owner's limit on generations, and ends when its client leaves. */
export function limited<T>(request: FastifyRequest, reply: FastifyReply, work: (signal: AbortSignal) => Promise<T>) {
  const { generations, overdue } = request.server.service;
  const ended = new AbortController();
  const end = () => ended.abort(new Problem("busy", "The request was ended before the answer came. Send it again."));
  overdue.addEventListener("abort", end, { signal: ended.signal });
  if (reply.raw.closed) end();
  else reply.raw.once("close", end);
  return generations.during(request.caller.owner, () => work(ended.signal));
}
