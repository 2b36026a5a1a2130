import type { Cli } from "../cli.js";
import { type ScopeFlags, scopeOf, withScopeFlags } from "./scope-flags.js";

export function addMcpCommand(cli: Cli): void {
  const command = cli.command(
    "mcp [card]",
    "offer the editor's tools to an assistant, over MCP on stdio; without a card, for all books",
    "mcp Mira --allow-write",
  );
  withScopeFlags(command)
    .option("--allow-write", "add the tool that applies proposals")
    .action(
      cli.action(async (run, card: string | undefined, flags: ScopeFlags & { allowWrite?: boolean }) => {
        const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
        const { editorServer } = await import("../../mcp/editor-server.js");
        const view = await run.view();
        const editor = view.editorContext({ ...(await scopeOf(view, card, flags)), by: "mcp" });
        const server = editorServer(editor, { allowWrite: flags.allowWrite ?? false });
        const ended = new Promise((resolve) => {
          process.stdin.once("end", resolve);
          run.interruption().addEventListener("abort", resolve);
        });
        await server.connect(new StdioServerTransport());
        await ended;
        // Closing the engine first lets the calls under way finish, and be answered.
        await run.close();
        await new Promise(setImmediate);
        await server.close();
      }),
    );
}
