import type { Cli } from "./cli.js";

export function addFileCommands(_cli: Cli): void {}
