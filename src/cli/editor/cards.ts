import colors from "picocolors";
import type { Asset } from "../../index.js";
import type { Cli } from "../cli.js";
import { indented, oneLine } from "../terminal.js";
import { assetTable, showHistory, undoLatest } from "./asset-output.js";

function cardText({ id, version, value: card }: Asset<"card">): string {
  const { embeddedBook, linkedBook } = card;
  const sections: [string, string | undefined][] = [
    ["Description", card.description],
    ["Personality", card.personality],
    ["Scenario", card.scenario],
    ["Greeting", card.greeting],
    ...card.alternateGreetings.map((text, index): [string, string] => [`Greeting ${index + 2}`, text]),
    ["Examples", card.examples],
    ["System prompt", card.systemPrompt],
    ["Post-history instructions", card.postHistoryInstructions],
    ["Depth prompt", card.depthPrompt.text],
    ["Creator's notes", card.creatorNotes],
    ["Linked lorebook", linkedBook],
    ["Embedded lorebook", embeddedBook && `${embeddedBook.name} (entries: ${embeddedBook.entries.length})`],
  ];
  return [
    `${colors.bold(oneLine(card.name))}  ${oneLine(id)}, version ${version}`,
    ...sections.flatMap(([title, text]) => (text ? [`${colors.bold(title)}\n${indented(text)}`] : [])),
  ].join("\n\n");
}

export function addCardCommands(cli: Cli): void {
  cli.command("cards", "look at character cards and their changes", "cards list");
  cli.command("cards list", "list the cards", "cards list").action(
    cli.action(async (run) => {
      const cards = await (await run.view()).cards.list();
      await run.show(cards, () => assetTable(cards, "No cards. Add one with: lorelog import <file>"));
    }),
  );
  cli
    .command("cards show <card>", "print a card's fields", "cards show Mira")
    .action(cli.action(async (run, card: string) => run.show(await (await run.view()).cards.get(card), cardText)));
  cli
    .command("cards history <card>", "list a card's changes, and who made them", "cards history Mira")
    .action(cli.action(async (run, card: string) => showHistory(run, (await run.view()).cards, card)));
  cli
    .command("cards undo <card>", "take back a card's latest change; repeat to go further back", "cards undo Mira")
    .action(cli.action(async (run, card: string) => undoLatest(run, (await run.view()).cards, card)));
}
