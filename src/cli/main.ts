#!/usr/bin/env node
import { Command } from "commander";
import { addCommands } from "./program.js";

// A reader such as `head` may leave early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : 1));

await addCommands(new Command("lorelog")).parseAsync();
