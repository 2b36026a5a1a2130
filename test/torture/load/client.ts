import { Agent, request } from "node:http";

export interface Call {
  method: string;
  path: string;
  body?: Buffer | string;
  idempotencyKey?: string;
  /** It hangs up after this long, and the status is then 499. */
  leavesAfterMs?: number;
}

export interface Answer {
  /** 0 when no whole answer came. */
  status: number;
  /** The start of the body, and its end. */
  text: string;
  tail: string;
}

export type Client = (call: Call) => Promise<Answer>;

const keptBytes = 2 ** 20;
const tailBytes = 1024;
const patienceMs = 300_000;

export function clientOf(url: string, headers: Record<string, string>): Client {
  const { port } = new URL(url);
  const agent = new Agent({ keepAlive: true });
  return ({ method, path, body, idempotencyKey, leavesAfterMs }) =>
    new Promise((resolve) => {
      const signal = AbortSignal.timeout(leavesAfterMs ?? patienceMs);
      const fail = (error: Error) =>
        resolve({ status: leavesAfterMs && signal.aborted ? 499 : 0, text: error.message, tail: "" });
      const options = {
        host: "127.0.0.1",
        port,
        method,
        path,
        headers: { ...headers, ...(idempotencyKey && { "idempotency-key": idempotencyKey }) },
        agent,
        signal,
      };
      request(options, (response) => {
        let [text, tail] = ["", ""];
        response.on("data", (chunk: Buffer) => {
          if (text.length < keptBytes) text += chunk;
          tail = (tail + chunk.subarray(-tailBytes)).slice(-tailBytes);
        });
        response.on("error", fail).on("end", () => resolve({ status: response.statusCode ?? 0, text, tail }));
      })
        .on("error", fail)
        .end(body);
    });
}

/** For a call that must succeed. */
export async function jsonOf<T>(answer: Promise<Answer>): Promise<T> {
  const { status, text } = await answer;
  if (status < 200 || status > 299) throw new Error(`${status} ${text.slice(0, 300)}`);
  return JSON.parse(text);
}
