import { onAbort } from "../domain/abort.js";
import { ProviderFailure } from "./provider-failure.js";

const mostBytes = 64 * 2 ** 20;

/** The HTTP side of one attempt. Whatever ends it early becomes the reason of `signal`. */
export class Wire {
  readonly signal: AbortSignal;
  readonly #controller = new AbortController();
  readonly #headers: Record<string, string>;
  readonly #silence: NodeJS.Timeout;
  readonly #stopListening: () => void;
  #bytes = 0;

  constructor(headers: Record<string, string>, timeoutMs: number, caller?: AbortSignal) {
    caller?.throwIfAborted();
    this.signal = this.#controller.signal;
    this.#headers = { "content-type": "application/json", "user-agent": "lorelog", ...headers };

    const silent = () => new ProviderFailure("silent", `sent nothing for ${timeoutMs / 1000} s`);
    this.#silence = setTimeout(() => this.#controller.abort(silent()), timeoutMs);
    this.#stopListening = onAbort(caller, () => this.#controller.abort(caller?.reason));
  }

  /**
   * Sends our headers alone, since the client libraries add whatever `OPENAI_*` and `ANTHROPIC_*` variables hold,
   * to any server. It follows no redirect, which would carry the key elsewhere.
   */
  readonly fetch = async (url: string | URL | Request, init?: RequestInit): Promise<Response> => {
    const { signal } = this;
    const received = await fetch(url, { ...init, headers: this.#headers, redirect: "manual", signal });
    this.#silence.refresh();
    const response = new Response(received.body?.pipeThrough(this.#meter()), { headers: received.headers });
    const type = received.headers.get("content-type") ?? "";
    if (!received.ok || /json|html/.test(type)) {
      this.#controller.abort(ProviderFailure.ofResponse(received.status, received.headers, await response.text()));
    }
    signal.throwIfAborted();
    return response;
  };

  close(): void {
    clearTimeout(this.#silence);
    this.#stopListening();
    this.#controller.abort();
  }

  /** Any bytes are a sign of life, a keep-alive comment too. */
  #meter(): TransformStream<Uint8Array, Uint8Array> {
    return new TransformStream({
      transform: (bytes, stream) => {
        this.#silence.refresh();
        this.#bytes += bytes.length;
        if (this.#bytes <= mostBytes) return stream.enqueue(bytes);
        this.#controller.abort(new ProviderFailure("garbled", `sent more than ${mostBytes / 2 ** 20} MB`));
      },
    });
  }
}
