import { createWriteStream, existsSync } from "node:fs";
import { open, rename, rm } from "node:fs/promises";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream/promises";
import type { Cli } from "../cli.js";
import type { Invocation } from "../invocation.js";
import { oneLine } from "../terminal.js";
import { countsText, existingEngine, resumable, wholeStore, wholeStoreOptions } from "./whole-store.js";

export function addTransferCommands(cli: Cli): void {
  cli
    .command(
      "log export [file]",
      "write the log, or with --owner or --chat a part, as JSON Lines",
      "log export --chat discord:123 chat.jsonl",
    )
    .option("--chat <id>", "one chat, with the preset, cards and books that it uses")
    .option("--yes", "replace the file without asking")
    .action(cli.action(exportLog));
  cli
    .command("log import <file>", 'add the events of an export; "-" reads standard input', "log import chat.jsonl")
    .action(cli.action(importLog));
  cli
    .command(
      "migrate",
      "copy the log to PostgreSQL or back, and verify it; it resumes if interrupted",
      "migrate --to postgres://lorelog@db/lorelog",
    )
    .requiredOption("--to <url or dir>", "a PostgreSQL URL, or a data directory")
    .action(cli.action(migrate));
}

async function exportLog(
  run: Invocation,
  file: string | undefined,
  flags: { chat?: string; yes?: boolean },
): Promise<void> {
  const { operations } = await existingEngine(run);
  const chat = flags.chat === undefined ? undefined : await run.chat(flags.chat);
  const scope = { chat: chat?.id, owner: chat?.owner ?? run.flags.owner };
  let last = "";
  async function* terminated(lines: AsyncIterable<string>) {
    // Raw, these would act on a terminal, or end the line for some readers.
    const escaped = (code: string) => `\\u${code.charCodeAt(0).toString(16).padStart(4, "0")}`;
    for await (last of lines) yield `${last.replace(/[\u007f-\u009f\u2028\u2029]/g, escaped)}\n`;
  }
  if (file === undefined || file === "-")
    return pipeline(operations.exportLog(scope), terminated, process.stdout, { end: false });

  if (existsSync(file)) await run.confirm(`Replace ${oneLine(file)}?`, flags.yes);
  const bar = await run.progress("Exporting");
  const partial = `${file}.partial-${process.pid}`;
  try {
    const lines = operations.exportLog({ ...scope, onProgress: bar.update });
    await pipeline(lines, terminated, createWriteStream(partial, { mode: 0o600, flush: true }));
    await rename(partial, file);
  } finally {
    await rm(partial, { force: true });
  }
  bar.stop();
  const { streams, events } = JSON.parse(last) as { streams: number; events: number };
  await run.show({ path: file, streams, events }, (written) => `Wrote ${countsText(written)} to ${oneLine(file)}.`);
}

async function importLog(run: Invocation, file: string): Promise<void> {
  await wholeStoreOptions(run);
  const handle = file === "-" ? undefined : await open(file);
  // The reader drops lines until someone listens, so it starts only when the first is asked for.
  async function* lines() {
    yield* createInterface({ input: handle?.createReadStream() ?? process.stdin, crlfDelay: Number.POSITIVE_INFINITY });
  }
  const bar = await run.progress("Importing");
  const imported = await (await run.engine()).operations.importLog(lines(), { onProgress: bar.update });
  bar.stop();
  await run.show(imported, () =>
    imported.events === 0 ? "All of it was here already." : `Imported ${countsText(imported)}.`,
  );
}

async function migrate(run: Invocation, { to }: { to: string }): Promise<void> {
  const operations = await wholeStore(run);
  const migration = await resumable(run, "Migrating", (options) => operations.migrate(to, options));
  const next = migration.complete
    ? "The old log is unchanged, and later purges will not reach it: delete it once you have switched."
    : "The log was written to meanwhile. Stop its writers, and run this again to copy the rest.";
  await run.show(
    migration,
    () => `Verified ${countsText(migration)}, of which this run copied ${migration.copied}.\n${next}`,
  );
}
