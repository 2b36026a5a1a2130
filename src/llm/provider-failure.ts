import { type ErrorCode, LorelogError, messageOf } from "../domain/errors.js";
import type { Connection } from "./connection.js";

const kinds = {
  unreachable: { code: "model_failed", passing: true, cure: "Check that its server runs, and its baseUrl." },
  broken: { code: "model_failed", passing: true, cure: "Try again." },
  garbled: { code: "model_failed", passing: false, cure: "Check its baseUrl and model." },
  rejected: { code: "model_failed", passing: false, cure: "Check the connection's and the preset's settings." },
  silent: { code: "model_timeout", passing: false, cure: "Try again, or raise its timeoutMs." },
  throttled: { code: "model_rate_limited", passing: true, cure: "Try again later." },
  unpaid: { code: "model_unauthorized", passing: false, cure: "Check the account's credit." },
  unauthorized: { code: "model_unauthorized", passing: false, cure: "Check its key." },
  refused: { code: "model_refused", passing: false, cure: "Change the message, or use another model." },
} satisfies Record<string, { code: ErrorCode; passing: boolean; cure: string }>;
type Kind = keyof typeof kinds;

const longestQuote = 500;

/** Why one attempt failed. It may quote the key, so only `forCaller` leaves this folder. */
export class ProviderFailure extends Error {
  readonly kind: Kind;
  /** The provider's own words. */
  readonly quote: string;
  readonly retryAfterMs: number | undefined;

  constructor(kind: Kind, what: string, quote = "", retryAfterMs?: number) {
    super(what);
    this.kind = kind;
    this.quote = quote;
    this.retryAfterMs = retryAfterMs;
  }

  static ofResponse(status: number, headers: Headers, body: string): ProviderFailure {
    const what = status < 300 ? "answered with something other than a stream" : `answered ${status}`;
    const quote = headers.get("content-type")?.includes("html") ? "" : explanation(body);
    return new ProviderFailure(kindOf(status, body), what, quote, retryAfter(headers));
  }

  /** What a client library threw. One with an `error` field is an error that came as an event of the stream. */
  static ofError(thrown: unknown): ProviderFailure {
    if (thrown instanceof ProviderFailure) return thrown;
    // A network's TypeError has a cause.
    if (thrown instanceof SyntaxError || (thrown instanceof TypeError && !thrown.cause)) {
      return new ProviderFailure("garbled", "sent an event that is not of its protocol");
    }
    const { error } = thrown as { error?: { code?: unknown } };
    if (error) {
      const body = JSON.stringify(error);
      const kind = kindOf(typeof error.code === "number" ? error.code : 500, body);
      return new ProviderFailure(kind, "failed within its answer", explanation(body));
    }
    let cause = thrown as Error & { code?: string };
    while (cause.cause instanceof Error) cause = cause.cause;
    if (cause.code === "UND_ERR_SOCKET" || cause.code === "ECONNRESET") return brokenOff();
    return new ProviderFailure("unreachable", "could not be reached", cause.code ?? messageOf(cause));
  }

  get passing(): boolean {
    return kinds[this.kind].passing;
  }

  forCaller({ name, keyEnv }: Connection, redact: (text: string) => string, retries: number): LorelogError {
    const quote = redact(this.quote).replace(/\s+/g, " ").trim().slice(0, longestQuote).replace(/\.$/, "");
    const cause = `${this.message}${retries ? ` (tried ${retries + 1} times)` : ""}${quote && `: ${quote}`}`;
    let cure: string = kinds[this.kind].cure;
    if (this.retryAfterMs && this.passing) cure = `Try again in ${Math.ceil(this.retryAfterMs / 1000)} s.`;
    if (this.kind === "unauthorized") {
      cure = keyEnv ? `Check the key in ${keyEnv}.` : "It has no key: give it a keyEnv, or set LORELOG_API_KEY.";
    }
    return new LorelogError(kinds[this.kind].code, `The connection "${name}" ${cause}. ${cure}`);
  }
}

export function brokenOff(): ProviderFailure {
  return new ProviderFailure("broken", "broke off before the end of its answer");
}

function kindOf(status: number, body: string): Kind {
  // OpenAI reports an empty account as 429, Azure a filtered prompt as 400, and OpenRouter a flagged one as 403.
  if (status === 402 || body.includes("insufficient_quota")) return "unpaid";
  if (/"(content_filter|content_policy_violation|flagged_input)"/.test(body)) return "refused";
  if (status === 401 || status === 403) return "unauthorized";
  if (status === 429) return "throttled";
  if (status === 408 || status >= 500) return "broken";
  return status === 400 || status === 413 || status === 422 ? "rejected" : "garbled";
}

function explanation(body: string): string {
  try {
    const parsed = JSON.parse(body);
    const error = parsed.error ?? parsed;
    const message = error.message ?? error.detail ?? error;
    // OpenRouter keeps the words of the provider behind it in `raw`.
    return [message, error.metadata?.raw ?? ""]
      .map((part) => (typeof part === "string" ? part : JSON.stringify(part)))
      .join(" ");
  } catch {
    return body;
  }
}

/** `Retry-After` is seconds or a date. */
function retryAfter(headers: Headers): number | undefined {
  const text = headers.get("retry-after") ?? "";
  const waits = [
    Number.parseFloat(headers.get("retry-after-ms") ?? ""),
    Number.parseFloat(text) * 1000,
    Date.parse(text) - Date.now(),
  ];
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}
