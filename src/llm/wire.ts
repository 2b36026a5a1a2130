import type { Dispatcher } from "undici";
import { anySignal, type LinkedSignal } from "../domain/abort.js";
import type { Body } from "./protocols/protocol.js";
import { ProviderFailure } from "./provider-failure.js";

const mostBytes = 64 * 2 ** 20;
/** Twenty pieces a second read as smoothly as a hundred, and each costs every step on its way to the client. */
const joinMs = 50;
const mostJoinedBytes = 64 * 1024;

let undici: Promise<typeof import("undici")> | undefined;

const waiting = new Set<() => void>();
let beat: NodeJS.Timeout | undefined;

/** All answers share one timer, as the same steps are much quicker back to back than each after a wait of its own. */
function giveAtNextBeat(give: () => void): void {
  if (waiting.size === 0) {
    clearTimeout(beat);
    beat = setTimeout(() => {
      for (const one of [...waiting]) one();
    }, joinMs).unref();
  }
  waiting.add(give);
}

/** The HTTP side of one attempt. Whatever ends it early becomes the reason of `signal`. */
export class Wire {
  readonly signal: AbortSignal;
  /** Once this is set, what arrives within 50 ms of a piece waits for more, for 50 ms at most. The end does not wait. */
  joins = false;
  readonly #link: LinkedSignal;
  readonly #headers: Record<string, string> = {
    "content-type": "application/json",
    accept: "*/*",
    "accept-encoding": "identity",
    "user-agent": "lorelog",
  };
  readonly #silence: NodeJS.Timeout;
  #whole = false;

  constructor(headers: Record<string, string>, timeoutMs: number, caller?: AbortSignal) {
    caller?.throwIfAborted();
    this.#link = anySignal([caller]);
    this.signal = this.#link.signal;
    for (const [name, value] of Object.entries(headers)) this.#headers[name.toLowerCase()] = value;

    const silent = () => new ProviderFailure("silent", `sent nothing for ${timeoutMs / 1000} s`);
    this.#silence = setTimeout(() => this.#link.abort(silent()), timeoutMs);
  }

  /** For an answer that is one JSON value. */
  async ask(url: string, body: Body): Promise<Body | null> {
    const response = await this.#request(url, body);
    if (response.statusCode >= 300) throw await this.#failureOf(response);
    return JSON.parse(await this.#text(response));
  }

  /** For an answer that is a stream. Gives its text to `take`, in pieces. */
  async post(url: string, body: Body, take: (piece: string) => void): Promise<void> {
    const response = await this.#request(url, body);
    const isStream = response.statusCode < 300 && !/json|html/.test(String(response.headers["content-type"]));
    if (!isStream) throw await this.#failureOf(response);
    return this.#pieces(response, take);
  }

  close(): void {
    clearTimeout(this.#silence);
    this.#link.release();
    if (!this.#whole) this.#link.abort();
  }

  /** It follows no redirect, which would carry the key elsewhere. `fetch` would cost more for each chunk than all else. */
  async #request(url: string, body: Body): Promise<Dispatcher.ResponseData> {
    undici ??= import("undici");
    const response = await (await undici).request(url, {
      method: "POST",
      headers: this.#headers,
      // A string would be kept beside its bytes for as long as the answer takes.
      body: Buffer.from(JSON.stringify(body)),
      signal: this.signal,
      headersTimeout: 0,
      bodyTimeout: 0,
    });
    this.#silence.refresh();
    return response;
  }

  async #failureOf(response: Dispatcher.ResponseData): Promise<ProviderFailure> {
    return ProviderFailure.ofResponse(response.statusCode, response.headers, await this.#text(response));
  }

  async #text(response: Dispatcher.ResponseData): Promise<string> {
    let text = "";
    await this.#pieces(response, (piece) => (text += piece));
    return text;
  }

  /** Any bytes are a sign of life, a keep-alive comment too. What came before a failure is given before it. */
  #pieces({ body }: Dispatcher.ResponseData, take: (piece: string) => void): Promise<void> {
    return new Promise((resolve, reject) => {
      const decoder = new TextDecoder();
      const held: Buffer[] = [];
      let [size, given, givenAt] = [0, 0, 0];
      const fail = (error: unknown) => {
        reject(error);
        body.off("data", hold).destroy();
      };
      const give = () => {
        waiting.delete(give);
        given = size;
        givenAt = performance.now();
        try {
          if (held.length > 0) take(decoder.decode(Buffer.concat(held.splice(0)), { stream: true }));
        } catch (error) {
          fail(error);
        }
      };
      const hold = (bytes: Buffer) => {
        this.#silence.refresh();
        held.push(bytes);
        size += bytes.length;
        if (size > mostBytes) body.destroy(new ProviderFailure("garbled", `sent more than ${mostBytes / 2 ** 20} MB`));
        else if (!this.joins || size - given > mostJoinedBytes) give();
        else if (waiting.has(give) || performance.now() - givenAt < joinMs) giveAtNextBeat(give);
        else give();
      };
      body.on("data", hold);
      body.on("end", () => {
        this.#whole = true;
        give();
        resolve();
      });
      body.on("error", (error) => {
        give();
        reject(error);
      });
    });
  }
}
