import type { components } from "./openapi.js";

export type Fetch = (request: Request) => Promise<Response>;
export type TokenSource = string | (() => string | Promise<string>);
type Problem = components["schemas"]["Problem"];

/** A failure that the service reported. Branch on `code`. */
export class ServiceError extends Error {
  override readonly name = "ServiceError";
  readonly status: number;
  /** `http_error` for an answer that is not the service's own, such as a proxy's. */
  readonly code: string;
  /** When a spent budget renews, in milliseconds since 1970. */
  readonly renewsAt: number | undefined;

  constructor(status: number, problem: unknown) {
    const { code = "http_error", detail, renewsAt }: Partial<Problem> = Object(problem);
    super(detail ?? `The server answered with the status ${status}.`);
    this.status = status;
    this.code = code;
    this.renewsAt = renewsAt;
  }
}

/** The body of a call's answer, or a `ServiceError`. */
export async function dataOf<Answer extends { data?: unknown; error?: unknown; response: Response }>(
  call: Promise<Answer>,
): Promise<NonNullable<Answer["data"]>> {
  const { data, error, response } = await call;
  if (!response.ok) throw new ServiceError(response.status, error);
  return data as NonNullable<Answer["data"]>;
}

/** Node's fetch stops following a request's signal once that request is collected, so it lives as long as the answer. */
export function keepingRequests(send: Fetch): Fetch {
  const requests = new WeakMap<object, Request>();
  return async (request) => {
    const response = await send(request);
    requests.set(response.body ?? response, request);
    return response;
  };
}

/** Requests that are refused together share one new token, and each is sent once more. */
export function withToken(send: Fetch, source: TokenSource | undefined): Fetch {
  if (source === undefined) return send;
  let current: Promise<string> | undefined;
  const fetchToken = async () => (typeof source === "string" ? source : source());
  const attempt = async (request: Request) => {
    current ??= fetchToken();
    const token = current;
    const forget = () => {
      if (current === token) current = undefined;
    };
    token.catch(forget);
    request.headers.set("authorization", `Bearer ${await token}`);
    const response = await send(request);
    if (response.status === 401) forget();
    return response;
  };
  const attemptCopy = keepingRequests(attempt);
  return async (request) => {
    if (typeof source === "string") return attempt(request);
    const response = await attemptCopy(copyOf(request));
    if (response.status !== 401) return response;
    await response.body?.cancel();
    return attempt(request);
  };
}

/** In Node, a clone loses its signal at the next garbage collection. Giving it one resets the other two options. */
function copyOf(request: Request): Request {
  const { signal, referrer, referrerPolicy } = request;
  return new Request(request.clone(), { signal, referrer, referrerPolicy });
}
