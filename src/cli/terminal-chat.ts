import type { Cli } from "./cli.js";

export function addTerminalChat(_cli: Cli): void {}
