import type { Cli } from "../cli.js";
import { addBookCommands } from "./books.js";
import { addCardCommands } from "./cards.js";
import { addEditCommand } from "./edit.js";
import { addMcpCommand } from "./mcp.js";

export function addEditorCommands(cli: Cli): void {
  addCardCommands(cli);
  addBookCommands(cli);
  addEditCommand(cli);
  addMcpCommand(cli);
}
