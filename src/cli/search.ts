import type { Cli } from "./cli.js";

export function addSearchCommands(_cli: Cli): void {}
