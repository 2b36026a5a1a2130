// The client of the HTTP service, for browsers and Node. It imports nothing of the engine.
import createFetchClient, { type Client as FetchClient } from "openapi-fetch";
import type { components, operations, paths } from "./openapi.js";
import { type Fetch, keepingRequests, type TokenSource, withToken } from "./request.js";
import { type Patience, reconnecting } from "./stream.js";

export { dataOf, ServiceError } from "./request.js";
export type { components, operations, paths };

export type Chat = components["schemas"]["Chat"];
export type Message = components["schemas"]["Message"];
export type Reply = components["schemas"]["Reply"];
export type LogEvent = components["schemas"]["Event"];
export type GenerateBody = NonNullable<operations["generate"]["requestBody"]>["content"]["application/json"];

/** A `started` with a new id begins the text afresh. The `reply` comes last, and takes the place of the deltas. */
export type GenerationEvent =
  | { event: "search"; data: unknown }
  | { event: "started"; data: { id: string; type: string; expiresAt: number; messageId?: string } }
  | { event: "delta"; data: Reply["blocks"][number] }
  | { event: "reply"; data: Reply };

export interface ClientOptions extends Patience {
  /** Such as `https://api.example.com`, without `/v1`. */
  url: string;
  /** A secret, or a function that fetches one. The function is called again when the service refuses its token. */
  token?: TokenSource;
  /** Sent with every request, such as `Lorelog-Owner`. */
  headers?: Record<string, string>;
  fetch?: Fetch;
}

export interface StreamOptions {
  /** Ends the stream. A generation goes on in the service until it is stopped. */
  signal?: AbortSignal;
}

/** `GET`, `POST` and the rest are openapi-fetch's. A stream takes up where it broke off, and throws a `ServiceError`. */
export interface Client extends FetchClient<paths> {
  /** Generates one reply, however often the connection breaks. */
  generate(chat: string, body?: GenerateBody, options?: StreamOptions): AsyncGenerator<GenerationEvent>;
  /** Follows a generation that was begun elsewhere, from its first word. */
  attach(chat: string, generation: string, options?: StreamOptions): AsyncGenerator<GenerationEvent>;
  /** Follows the log, or one chat's part of it, from behind `cursor`. */
  events(options?: StreamOptions & { chat?: string; cursor?: string }): AsyncGenerator<LogEvent>;
}

export function createClient(options: ClientOptions): Client {
  const { token, headers, fetch: send = (request) => fetch(request) } = options;
  const baseUrl = options.url.replace(/\/+$/, "");
  const authorized = keepingRequests(withToken(send, token));
  const open = (path: string, signal: AbortSignal, more: Record<string, string> = {}, body?: GenerateBody) => {
    const all = { ...headers, ...more, accept: "text/event-stream" };
    const post = body && { method: "POST", body: JSON.stringify(body) };
    return authorized(new Request(`${baseUrl}/v1${path}`, { ...post, headers: all, signal }));
  };

  async function* follow(chat: string, start: string | GenerateBody, { signal }: StreamOptions = {}) {
    const path = `/chats/${encodeURIComponent(chat)}/generations`;
    const key = { "idempotency-key": crypto.getRandomValues(new Uint32Array(4)).join("-") };
    let id = typeof start === "string" ? start : undefined;
    let announced: string | undefined;
    let [given, received] = [0, 0];
    // Once it has an id, it is attached to: posting its key again would retry a generation that has failed.
    const connect = (attempt: AbortSignal) => {
      received = 0;
      return id === undefined
        ? open(path, attempt, key, start as GenerateBody)
        : open(`${path}/${encodeURIComponent(id)}`, attempt);
    };
    for await (const message of reconnecting(connect, options, signal)) {
      const step = message as GenerationEvent;
      if (step.event === "started") {
        id = step.data.id;
        if (id === announced) continue;
        [announced, given, received] = [id, 0, 0];
      } else if (step.event === "delta") {
        // Each connection gets the deltas from the first.
        const text = step.data.text.slice(Math.max(0, given - received));
        received += step.data.text.length;
        given += text.length;
        if (text === "") continue;
        step.data.text = text;
      }
      yield step;
      if (step.event === "reply") return;
    }
  }

  return {
    ...createFetchClient<paths>({ baseUrl, headers, fetch: authorized }),
    generate: (chat, body = {}, stream) => follow(chat, body, stream),
    attach: follow,
    async *events({ chat, cursor, signal } = {}) {
      const path = chat === undefined ? "/events" : `/chats/${encodeURIComponent(chat)}/events`;
      const connect = (attempt: AbortSignal) => open(path, attempt, cursor ? { "last-event-id": cursor } : {});
      for await (const { event, id, data } of reconnecting(connect, options, signal)) {
        cursor = id ?? cursor;
        if (event !== "ready") yield data as LogEvent;
      }
    },
  };
}
