import type { Cli } from "../cli.js";

export function addEditorCommands(_cli: Cli): void {}
