// Runs under the host's Node. It sends one chat message with the host's own client, and prints the final reply.
import { randomUUID } from "node:crypto";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const [hostEntry, url, token, sessionKey, message] = process.argv.slice(2);
const sdk = createRequire(hostEntry).resolve("openclaw/plugin-sdk/gateway-runtime");
const { GatewayClient } = await import(pathToFileURL(sdk).href);

function end(code, text) {
  console.log(text);
  process.exit(code);
}

const client = new GatewayClient({
  url,
  token,
  clientName: "cli",
  mode: "cli",
  scopes: ["operator.read", "operator.write"],
  onHelloOk: () => client.request("chat.send", { sessionKey, message, idempotencyKey: randomUUID() }),
  onConnectError: (error) => end(1, error.message),
  onEvent({ event, payload }) {
    if (event !== "chat" || payload.sessionKey !== sessionKey) return;
    if (payload.state === "error") end(1, payload.errorMessage);
    if (payload.state === "final") end(0, JSON.stringify(payload.message));
  },
});
client.start();
