import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import type { EngineOptions, SearchConfig } from "../../src/index.js";

export interface Visit {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  form: URLSearchParams;
  at: number;
}

export interface Page {
  status?: number;
  headers?: Record<string, string>;
  /** An object is sent as JSON, and anything else as HTML. */
  body?: string | Buffer | object;
}

export interface Site {
  url: string;
  port: number;
  requests: Visit[];
}

/** A loopback server. A handler that gives no page answers by itself, or never. */
export async function site(
  answer: Page | ((visit: Visit, response: ServerResponse) => Page | undefined),
): Promise<Site> {
  const requests: Visit[] = [];
  const server = createServer(async (request, response) => {
    const { method = "", url = "", headers } = request;
    const at = performance.now();
    const visit = {
      method,
      url: new URL(url, "http://site"),
      headers,
      form: new URLSearchParams(await text(request)),
      at,
    };
    requests.push(visit);
    const page = typeof answer === "function" ? answer(visit, response) : answer;
    if (!page) return;
    const { status = 200, body = "" } = page;
    const raw = typeof body === "string" || Buffer.isBuffer(body);
    response.writeHead(status, { "content-type": raw ? "text/html" : "application/json", ...page.headers });
    response.end(raw ? body : JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  return { url: `http://127.0.0.1:${port}`, port, requests };
}

/** Points every provider at one loopback server, so that none can fall back on its real address. */
export function loopbackConfig(baseUrl: string, settings: SearchConfig = {}): SearchConfig {
  const provider = { baseUrl, minIntervalMs: 0 };
  const { ddg, searxng, brave } = settings.providers ?? {};
  return {
    ...settings,
    providers: {
      ddg: { ...provider, ...ddg },
      searxng: { ...provider, ...searxng },
      brave: { ...provider, apiKeyEnv: "TEST_BRAVE_KEY", ...brave },
    },
  };
}

/** As `loopbackConfig`, and every host name is this machine. */
export function loopbackWeb(baseUrl: string, settings?: SearchConfig): Partial<EngineOptions> {
  return { search: loopbackConfig(baseUrl, settings), resolveHost: async () => ["127.0.0.1"] };
}

export function duckPage(...rows: { title: string; href: string; snippet?: string; kind?: string }[]): string {
  const results = rows.map(
    ({ title, href, snippet, kind = "web-result" }) =>
      `<div class="result ${kind}"><h2><a class="result__a" href="${href}">${title}</a></h2>` +
      `${snippet === undefined ? "" : `<a class="result__snippet">${snippet}</a>`}</div>`,
  );
  return `<!DOCTYPE html><html><body><div id="links">${results.join("")}</div></body></html>`;
}
