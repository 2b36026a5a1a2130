import type { Command } from "commander";
import type { EditorOptions, OwnerView } from "../../index.js";

export interface ScopeFlags {
  chat?: string;
  preset?: string;
  web: boolean;
}

export function withScopeFlags(command: Command): Command {
  return command
    .option("--chat <chat>", "also reach this chat's books, and simulate prompts in it")
    .option("--preset <preset>", "simulate prompts with this preset")
    .option("--no-web", "do not offer web search");
}

/** Names are looked up now, so that a wrong one fails at once, and renaming the card does not lose it. */
export async function scopeOf(view: OwnerView, card: string | undefined, flags: ScopeFlags): Promise<EditorOptions> {
  return {
    card: card === undefined ? undefined : (await view.cards.get(card)).id,
    chatId: flags.chat === undefined ? undefined : (await view.chats.find(flags.chat)).id,
    preset: flags.preset === undefined ? undefined : (await view.presets.get(flags.preset)).id,
    web: flags.web,
  };
}
