import { InvalidArgumentError, Option } from "commander";
import colors from "picocolors";
import type { SearchArguments, SearchEntry, SearchResult, SearchState, VisitResult } from "../index.js";
import { type Cli, integer } from "./cli.js";
import { indented, oneLine, printable, table, timeText } from "./terminal.js";

const reasons = {
  new_turn: "this type of generation always searches",
  no_user_message: "the chat has no user message",
  not_searched: "no search has completed for the last user message",
  history_changed: "the messages have changed since the search",
};

export function addSearchCommands(cli: Cli): void {
  cli.command("search", "search the web, and see what chats keep from it", 'search query "tide tables"');
  cli
    .command("search query <words...>", "search with the configured provider", "search query tide tables --time week")
    .option("--max-results <count>", "from 1 to 20", integer)
    .addOption(new Option("--safe <level>", "no looser than the setting").choices(["off", "moderate", "strict"]))
    .addOption(new Option("--time <range>", "only pages this recent").choices(["day", "week", "month", "year"]))
    .option("--region <code>", "such as us-en")
    .action(
      cli.action(async (run, words: string[], { maxResults, safe, time, region }: QueryFlags) => {
        const args = { query: words.join(" "), maxResults, safeSearch: safe, timeRange: time, region };
        await run.show(await (await run.view()).searchTools.search(args), resultsText);
      }),
    );

  cli
    .command("search visit <url>", "print a page's main text", "search visit https://example.com/ --max-chars 0")
    .option("--max-chars <count>", "0 prints all", integer)
    .action(
      cli.action(async (run, url: string, { maxChars }: { maxChars?: number }) => {
        await run.show(await (await run.view()).searchTools.visit({ url, maxChars }), pageText);
      }),
    );

  cli
    .command("search status <chat>", "say whether a swipe would reuse the last search", "search status discord:123")
    .action(
      cli.action(async (run, chat: string) => run.show(await (await run.chat(chat)).search.status(), statusText)),
    );

  cli.command("search entries <chat>", "print what the agent keeps for a chat", "search entries discord:123").action(
    cli.action(async (run, chat: string) => {
      const entries = await (await run.chat(chat)).search.entries();
      await run.show(entries, () => entries.map(entryText).join("\n\n") || "The chat has no entries.");
    }),
  );

  cli
    .command("search clear <chat> [entries...]", "delete these entries, or all", "search clear discord:123 --yes")
    .option("-y, --yes", "do not ask")
    .action(
      cli.action(async (run, reference: string, ids: string[], { yes }: { yes?: boolean }) => {
        const chat = await run.chat(reference);
        const held = (await chat.search.entries()).map(({ entryId }) => entryId);
        const unknown = ids.find((id) => !held.includes(id));
        if (unknown !== undefined)
          throw new Error(`The chat has no entry "${unknown}". See \`lorelog search entries\`.`);
        const doomed = ids.length > 0 ? ids : held;
        if (doomed.length > 0) await run.confirm(`Delete ${oneLine(doomed.join(", "), 200)}?`, yes);
        const deleted = await chat.search.clear(doomed);
        await run.show({ deleted }, () => `Deleted ${deleted.length} of ${held.length} entries.`);
      }),
    );

  cli.command("search stop <chat>", "stop the agent, and let the generation go on", "search stop discord:123").action(
    cli.action(async (run, chat: string) => {
      const stopped = await (await run.chat(chat)).search.stop();
      await run.show({ stopped }, () => (stopped ? "Stopped." : "The agent is not running."));
    }),
  );

  cli
    .command(
      "search settings [chat]",
      "print or change the settings of a chat, or of the owner",
      "search settings discord:123 --set preRequestEnabled=true",
    )
    .option("--set <key=value>", "may be repeated; null inherits the setting again", withSetting)
    .action(
      cli.action(async (run, chat: string | undefined, { set }: { set?: object }) => {
        const target = chat === undefined ? (await run.view()).searchTools : (await run.chat(chat)).search;
        if (set) await target.configure(set);
        const settings = await target.getSettings();
        const rows = Object.entries(settings).map(([key, value]) => [key, JSON.stringify(value)]);
        await run.show(settings, () => table(["SETTING", "VALUE"], rows));
      }),
    );
}

interface QueryFlags extends Pick<SearchArguments, "maxResults" | "region"> {
  safe?: SearchArguments["safeSearch"];
  time?: SearchArguments["timeRange"];
}

function withSetting(text: string, earlier: object = {}): object {
  const [, key, value = ""] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (!key) throw new InvalidArgumentError("Write it as key=value.");
  return { ...earlier, [key]: /^(true|false|null)$/.test(value) ? JSON.parse(value) : value };
}

function resultsText({ results }: SearchResult): string {
  const rows = results.map(({ title, url, snippet }, index) =>
    [`${index + 1}. ${colors.bold(oneLine(title))}`, indented(url), indented(snippet)].filter(Boolean).join("\n"),
  );
  return rows.join("\n\n") || "No results.";
}

function pageText({ title, final_url, text, truncated, total_chars }: VisitResult): string {
  const heading = [title && colors.bold(oneLine(title)), oneLine(final_url)].filter(Boolean).join("\n");
  const rest = truncated ? `\n\n${colors.dim(`(Cut short; ${total_chars} characters were read.)`)}` : "";
  return `${heading}\n\n${printable(text)}${rest}`;
}

function statusText({ head, reason, running, entries, runs, reuses, reuseRate }: SearchState): string {
  return [
    reason ? `A swipe would search, as ${reasons[reason]}.` : "A swipe would reuse the last search.",
    running && "The agent is running.",
    head && `Snapshot: ${timeText(head.updatedAt)}${head.summary && `, "${oneLine(head.summary)}"`}`,
    ...(head?.calls ?? []).map(
      ({ tool, target, error }) => `  ${tool} ${oneLine(error ? `${target}: ${error}` : target)}`,
    ),
    `Entries: ${entries.length}`,
    `Runs: ${runs}, reuses: ${reuses}${reuseRate === null ? "" : ` (${Math.round(reuseRate * 100)}%)`}`,
  ]
    .filter(Boolean)
    .join("\n");
}

function entryText({ entryId, title, alwaysInject, keywords, content, sources }: SearchEntry): string {
  const when = alwaysInject ? "always" : `on ${keywords.join(", ")}`;
  const heading = `${colors.bold(oneLine(entryId))}  ${oneLine(`${title} (${when})`)}`;
  return [heading, indented(content), ...sources.map((url) => colors.dim(`  source: ${oneLine(url)}`))].join("\n");
}
