import { type EventSourceMessage, EventSourceParserStream } from "eventsource-parser/stream";
import { onTestFinished } from "vitest";
import type { Engine } from "../../src/index.js";
import { type Server, type ServerOptions, startServer } from "../../src/server/index.js";
import { testEngine } from "./engine.js";

// biome-ignore lint/suspicious/noExplicitAny: a test reaches into whatever JSON came back
type Body = any;
type RequestHeaders = Record<string, string>;

export interface Answer {
  status: number;
  headers: Headers;
  /** Parsed if it is JSON, else the text. */
  body: Body;
}

export interface ReceivedEvent {
  event?: string;
  id?: string;
  data: Body;
}

/** Calls a server over real HTTP. A string or bytes go as they are, and any other body as JSON. */
export class Client {
  readonly url: string;
  readonly #headers: RequestHeaders;

  constructor(url: string, headers: RequestHeaders = {}) {
    this.url = url;
    this.#headers = headers;
  }

  with(headers: RequestHeaders): Client {
    return new Client(this.url, { ...this.#headers, ...headers });
  }

  get = (path: string) => this.send("GET", path);
  delete = (path: string) => this.send("DELETE", path);
  post = (path: string, body?: unknown) => this.send("POST", path, body);
  put = (path: string, body?: unknown) => this.send("PUT", path, body);
  patch = (path: string, body?: unknown) => this.send("PATCH", path, body);

  async send(method: string, path: string, body?: unknown): Promise<Answer> {
    const response = await this.fetch(method, path, body);
    const text = await response.text();
    const json = /[/+]json\b/.test(response.headers.get("content-type") ?? "");
    return { status: response.status, headers: response.headers, body: json ? JSON.parse(text) : text };
  }

  fetch(method: string, path: string, body?: unknown): Promise<Response> {
    const raw = body === undefined || typeof body === "string" || body instanceof Uint8Array;
    const headers = raw ? this.#headers : { "content-type": "application/json", ...this.#headers };
    return fetch(this.url + path, { method, headers, body: raw ? body : JSON.stringify(body) });
  }

  /** Resolves once the stream is open. */
  async events(method: string, path: string, body?: unknown): Promise<EventReader> {
    const response = await this.with({ accept: "text/event-stream" }).fetch(method, path, body);
    if (!response.ok || !response.body) throw new Error(`${response.status}: ${await response.text()}`);
    const messages = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
    return new EventReader(messages.getReader());
  }
}

export class EventReader {
  readonly #reader: ReadableStreamDefaultReader<EventSourceMessage>;

  constructor(reader: ReadableStreamDefaultReader<EventSourceMessage>) {
    this.#reader = reader;
  }

  /** That many events, or all until the stream ends. */
  async take(count = Number.POSITIVE_INFINITY): Promise<ReceivedEvent[]> {
    const events: ReceivedEvent[] = [];
    while (events.length < count) {
      const { value } = await this.#reader.read();
      if (!value) break;
      events.push({ ...value, data: JSON.parse(value.data) });
    }
    return events;
  }

  drop(): Promise<void> {
    return this.#reader.cancel();
  }
}

export interface TestServer extends Server {
  engine: Engine;
  /** Sends no token, so it is the administrator until the first token is made. */
  client: Client;
  /** Makes a token for an owner, or without one for an administrator. */
  clientFor(owner?: string): Promise<Client>;
}

/** A server on a free loopback port, which stops when the test ends. */
export async function testServer(options: ServerOptions & { engine?: Engine } = {}): Promise<TestServer> {
  const { engine = await testEngine(), limits, ...rest } = options;
  const server = await startServer(engine, { port: 0, limits: { graceMs: 1000, ...limits }, ...rest });
  onTestFinished(() => server.close());
  const client = new Client(server.url);
  const clientFor = async (owner?: string) => {
    const { secret } = await engine.tokens.create({ owner, administrator: owner === undefined });
    return client.with({ authorization: `Bearer ${secret}` });
  };
  return { ...server, engine, client, clientFor };
}
