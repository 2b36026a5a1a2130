import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

export interface Sent {
  role: string;
  text: string;
}

interface WireMessage {
  role: string;
  content?: string | { text?: string }[] | null;
}

const toolCall = { index: 0, id: "call1", type: "function", function: { name: "session_status", arguments: "{}" } };

/** A chat-completions model on loopback. It records each request, and calls a tool when the user says TOOL. */
export async function startModel() {
  const requests: Sent[][] = [];
  const server = createServer(async (request, response) => {
    const { messages } = (await json(request)) as { messages: WireMessage[] };
    const sent = messages.map(({ role, content }) => ({
      role,
      text: Array.isArray(content) ? content.map(({ text }) => text).join("\n\n") : (content ?? ""),
    }));
    requests.push(sent);
    const unanswered = sent.slice(sent.findLastIndex(({ role }) => role === "assistant") + 1);
    const calls = unanswered.some(({ text }) => text.includes("TOOL")) && unanswered[0]?.role !== "tool";
    const delta = calls ? { content: "Looking.", tool_calls: [toolCall] } : { content: "An apple." };
    const choices = [
      { delta: { role: "assistant", ...delta } },
      { delta: {}, finish_reason: calls ? "tool_calls" : "stop" },
    ];
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const choice of choices) response.write(`data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\n`);
    response.end("data: [DONE]\n\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { requests, port: (server.address() as AddressInfo).port, close: () => server.close().closeAllConnections() };
}
