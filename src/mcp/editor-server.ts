import { createRequire } from "node:module";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import {
  CallToolRequestSchema,
  type CallToolResult,
  ListToolsRequestSchema,
  type Tool,
} from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { type EditorContext, type EditorTool, LorelogError, type Proposal } from "../index.js";

const { version } = createRequire(import.meta.url)("../../package.json") as { version: string };

const applyArguments = z.strictObject({ id: z.string().describe("The id that a write tool returned.") });

const applyTool: Tool = {
  name: "apply_proposal",
  description: "Stores a proposal. Show the author its changes, and call this only once they approve.",
  inputSchema: z.toJSONSchema(applyArguments) as Tool["inputSchema"],
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: false },
};

function describe({ name, description, parameters, effect }: EditorTool): Tool {
  const annotations = { readOnlyHint: true, openWorldHint: effect === "web" };
  return { name, description, inputSchema: parameters as Tool["inputSchema"], annotations };
}

/** The server keeps the proposal, so the model needs only its id and what it would change. */
function briefOf({ id, summary, book_name, uid, changes, warnings }: Proposal) {
  return { id, summary, book_name, uid, changes, warnings };
}

const textResult = (text: string): CallToolResult => ({ content: [{ type: "text", text }] });

/** The SDK's low-level server, as the editor publishes JSON Schemas and checks arguments itself. */
export function editorServer(editor: EditorContext, { allowWrite }: { allowWrite: boolean }): Server {
  const tools = editor.tools();
  const applying = allowWrite
    ? "Nothing is stored until apply_proposal is called."
    : "They cannot be applied, as the server was started without --allow-write.";
  const instructions = `Reads and edits character cards and lorebooks. Start with world_book_list. Write tools return proposals, which simulate_prompt can try out. ${applying}`;
  const server = new Server({ name: "lorelog", version }, { capabilities: { tools: {} }, instructions });

  async function call(name: string, args: object | undefined, signal: AbortSignal): Promise<unknown> {
    if (name === applyTool.name) {
      if (!allowWrite) throw new LorelogError("forbidden", "To apply proposals, start lorelog mcp with --allow-write.");
      const parsed = applyArguments.safeParse(args);
      if (!parsed.success) throw new LorelogError("invalid_argument", "Give id, the id of a proposal, and no more.");
      return editor.apply(parsed.data.id);
    }
    const result = await editor.call({ name, args }, { signal });
    const proposes = tools.some((tool) => tool.name === name && tool.effect === "propose");
    return proposes ? briefOf(result as Proposal) : result;
  }

  server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: [...tools.map(describe), ...(allowWrite ? [applyTool] : [])],
  }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal }) => {
    try {
      return textResult(JSON.stringify(await call(params.name, params.arguments, signal)));
    } catch (error) {
      if (!(error instanceof LorelogError)) throw error;
      return { ...textResult(`${error.message} (${error.code})`), isError: true };
    }
  });
  return server;
}
