import type { Cli } from "./cli.js";

export function addPromptCommand(_cli: Cli): void {}
