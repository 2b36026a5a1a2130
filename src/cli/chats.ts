import type { Cli } from "./cli.js";

export function addChatCommands(_cli: Cli): void {}
