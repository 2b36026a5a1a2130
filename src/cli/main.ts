#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command } from "commander";
import { addCommands } from "./program.js";
import { oneLine } from "./terminal.js";

const { version } = createRequire(import.meta.url)("../../package.json") as { version: string };

const firstSteps = `
Example:
  lorelog chat --card mira.png --preset preset.json --name Tom

Each command has its own help, with an example: lorelog <command> --help`;

// A reader such as `head` may leave early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : 1));

const program = new Command("lorelog").configureOutput({
  outputError: (text, write) => write(`${oneLine(text.trim())} (--help has an example)\n`),
});

await addCommands(program)
  .version(version, "-V, --version", "print lorelog's version")
  .addHelpText("after", firstSteps)
  .parseAsync();
