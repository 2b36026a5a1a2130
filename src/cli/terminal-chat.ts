import type { Cli } from "./cli.js";
import type { ChatFlags } from "./terminal-chat/opening.js";

export function addTerminalChat(cli: Cli): void {
  cli
    .command("chat [chat]", "talk to a character, in a new chat or a stored one", "chat --card mira.png --name Tom")
    .option("--card <card>", "a card's file or name")
    .option("--preset <preset>", "a preset's file or name")
    .option("--stack <stack>", "a stack's id or name, in place of a preset")
    .option("--lorebook <books...>", "lorebooks' files or names")
    .option("--name <name>", "your name in the chat")
    .option("--connection <name>", "the model to call (default: LORELOG_MODEL, or the configuration's)")
    .action(
      cli.action(async (run, reference: string | undefined, flags: ChatFlags) => {
        const { talk } = await import("./terminal-chat/conversation.js");
        await talk(run, reference, flags);
      }),
    );
}
