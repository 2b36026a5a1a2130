import type { Cli } from "./cli.js";

export function addServiceCommands(_cli: Cli): void {}
