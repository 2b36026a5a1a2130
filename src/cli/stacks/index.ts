import type { Cli } from "../cli.js";

export function addStackCommands(_cli: Cli): void {}
