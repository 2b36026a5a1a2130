import type { Cli } from "../cli.js";

export function addOperationCommands(_cli: Cli): void {}
