import { readFile } from "node:fs/promises";
import type { Api } from "../api.js";

/** The same folder from `src/server/routes` and from `dist/server/routes`. */
const folder = new URL("../../../dist/inspector/", import.meta.url);

const files = [
  ["/", "index.html", "text/html"],
  ["/inspector/main.js", "main.js", "text/javascript"],
  ["/inspector/style.css", "style.css", "text/css"],
  ["/inspector/icon.svg", "icon.svg", "image/svg+xml"],
] as const;

/** Only the page's own files load, and no string can become markup or script. */
const policy = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

/** The files hold no data, so they need no token. The page sends one with each call. */
export function inspectorRoutes(api: Api): void {
  for (const [path, name, type] of files) {
    api.get(path, { config: { access: "public" }, schema: { hide: true } }, async (_, reply) => {
      const bytes = await readFile(new URL(name, folder));
      reply.headers({
        "content-security-policy": policy,
        "referrer-policy": "no-referrer",
        "cache-control": "no-cache",
      });
      return reply.type(`${type}; charset=utf-8`).send(bytes);
    });
  }
}
