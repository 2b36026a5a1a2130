#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command } from "commander";
import { addCommands } from "./program.js";

const { version } = createRequire(import.meta.url)("../../package.json") as { version: string };

const firstSteps = `
Example:
  lorelog chat --card mira.png --preset preset.json --name Tom

Each command has its own help, with an example: lorelog <command> --help`;

// A reader such as `head` may leave early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : 1));

await addCommands(new Command("lorelog"))
  .version(version, "-V, --version", "print lorelog's version")
  .addHelpText("after", firstSteps)
  .parseAsync();
