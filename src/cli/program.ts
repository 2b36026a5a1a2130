import type { Command } from "commander";
import { addChatCommands } from "./chats.js";
import { Cli, type CliDefaults } from "./cli.js";
import { addEditorCommands } from "./editor/index.js";
import { addFileCommands } from "./files.js";
import { addOperationCommands } from "./operations/index.js";
import { addPromptCommand } from "./prompt.js";
import { addReplayCommands } from "./replay/index.js";
import { addSearchCommands } from "./search.js";
import { addServiceCommands } from "./serve.js";
import { addStackCommands } from "./stacks/index.js";
import { addTerminalChat } from "./terminal-chat.js";

/** Puts every command under `program`. Nothing here loads the library; a command's action does. */
export function addCommands(program: Command, defaults: CliDefaults = {}): Command {
  const cli = new Cli(program, defaults);
  addFileCommands(cli);
  addChatCommands(cli);
  addPromptCommand(cli);
  addTerminalChat(cli);
  addReplayCommands(cli);
  addStackCommands(cli);
  addEditorCommands(cli);
  addSearchCommands(cli);
  addServiceCommands(cli);
  addOperationCommands(cli);
  defaults.more?.(cli);
  return program;
}
