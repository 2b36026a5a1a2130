import colors from "picocolors";
import type { Lorebook, OwnerView } from "../../index.js";
import { type Cli, integer } from "../cli.js";
import { indented, oneLine, table } from "../terminal.js";
import { assetTable, showHistory, undoLatest } from "./asset-output.js";

type Entry = Lorebook["entries"][number];

interface QueryFlags {
  keys?: boolean;
  constant?: boolean;
  disabled?: boolean;
  limit?: number;
}

interface QueryResult {
  total_hits: number;
  entries: { uid: number; comment: string; key: string[]; match_fields: string[]; matched_excerpt: string | null }[];
}

/** A lorebook, or else a card that holds one. */
async function findBook(view: OwnerView, reference: string) {
  try {
    const { id, owner, value } = await view.lorebooks.get(reference);
    return { collection: view.lorebooks, id, book: value, scope: { owner } };
  } catch (error) {
    const isMissing = (error as { code?: string }).code === "asset_not_found";
    const card = isMissing ? await view.cards.get(reference).catch(() => undefined) : undefined;
    if (!card?.value.embeddedBook) throw error;
    return {
      collection: view.cards,
      id: card.id,
      book: card.value.embeddedBook,
      scope: { owner: card.owner, card: card.id },
    };
  }
}

const stateOf = ({ enabled, constant }: Entry) => (!enabled ? "off" : constant ? "constant" : "on");

function bookText({ name, entries }: Lorebook): string {
  const row = (entry: Entry) => [
    entry.uid,
    oneLine(entry.title, 30),
    stateOf(entry),
    oneLine(entry.keys.join(", "), 30),
    oneLine(entry.text, 50),
  ];
  return `${colors.bold(oneLine(name))}\n${table(["UID", "TITLE", "STATE", "KEYS", "TEXT"], entries.map(row), "No entries.")}`;
}

function entryText(entry: Entry): string {
  const { uid, title, keys, secondaryKeys, logic, position = "nowhere", order = 0, text } = entry;
  return [
    colors.bold(`${uid} ${oneLine(title)}`.trim()),
    `${stateOf(entry)}, ${position}, order ${order}`,
    `Keys: ${oneLine(keys.join(", "))}`,
    ...(secondaryKeys.length > 0 ? [`Secondary keys (${logic}): ${oneLine(secondaryKeys.join(", "))}`] : []),
    "",
    indented(text),
  ].join("\n");
}

function queryText({ total_hits, entries }: QueryResult): string {
  const rows = entries.map((hit) => [
    hit.uid,
    hit.comment,
    hit.match_fields.join(", "),
    hit.matched_excerpt ?? hit.key.join(", "),
  ]);
  const more = total_hits > entries.length ? `\n${entries.length} of ${total_hits} hits.` : "";
  return table(["UID", "TITLE", "FOUND IN", "EXCERPT"], rows, "No entry matches.") + more;
}

export function addBookCommands(cli: Cli): void {
  cli.command("books", "look at lorebooks; a card's name stands for the book inside it", "books show Mira");
  cli.command("books list", "list the lorebooks that are not inside a card", "books list").action(
    cli.action(async (run) => {
      const books = await (await run.view()).lorebooks.list();
      await run.show(books, () => assetTable(books, "No lorebooks. For one inside a card: lorelog books show <card>"));
    }),
  );
  cli
    .command("books show <book>", "list a book's entries, or print one", "books show Harbour 4")
    .argument("[uid]", "the entry to print", integer)
    .action(
      cli.action(async (run, reference: string, uid: number | undefined) => {
        const { book } = await findBook(await run.view(), reference);
        if (uid === undefined) return run.show(book, bookText);
        const entry = book.entries.find((entry) => entry.uid === uid);
        if (entry) return run.show(entry, entryText);
        const { LorelogError } = await import("../../index.js");
        throw new LorelogError(
          "entry_not_found",
          `"${book.name}" has no entry ${uid}. Leave out the uid to list them.`,
        );
      }),
    );
  cli
    .command("books query <book> [text]", "find entries by a phrase or a flag", 'books query Harbour "salt tax"')
    .option("--keys", "look in the keys alone")
    .option("--constant", "only entries that are always active")
    .option("--disabled", "only entries that are switched off")
    .option("--limit <n>", "how many to show, up to 20", integer)
    .action(
      cli.action(async (run, reference: string, text: string | undefined, flags: QueryFlags) => {
        const { keys, constant, disabled, limit } = flags;
        if (!text?.trim() && !constant && !disabled) throw new Error("Give a phrase, --constant or --disabled.");
        const view = await run.view();
        const { id, scope } = await findBook(view, reference);
        const search_mode = keys ? "activation" : "any";
        const args = { book_name: id, text, search_mode, constant, enabled: disabled && false, limit };
        await run.show(
          (await view.editorContext(scope).call({ name: "lorebook_query", args })) as QueryResult,
          queryText,
        );
      }),
    );
  for (const [verb, description, act] of [
    ["history", "list a book's changes, and who made them", showHistory],
    ["undo", "take back a book's latest change; repeat to go further back", undoLatest],
  ] as const) {
    cli.command(`books ${verb} <book>`, description, `books ${verb} Harbour`).action(
      cli.action(async (run, reference: string) => {
        const { collection, id } = await findBook(await run.view(), reference);
        await act(run, collection, id);
      }),
    );
  }
}
