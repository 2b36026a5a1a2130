import type { Cli } from "../cli.js";

export function addReplayCommands(_cli: Cli): void {}
