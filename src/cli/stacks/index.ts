import type { Cli } from "../cli.js";
import { addCacheCommands } from "./cache.js";
import { addFragmentCommands } from "./fragments.js";
import { addLayerCommands } from "./layers.js";
import { addRegexCommands } from "./regex.js";
import { addScopeCommands } from "./scopes.js";
import { addSelectionCommands } from "./selections.js";
import { addStackingCommands } from "./stacks.js";

export function addStackCommands(cli: Cli): void {
  addLayerCommands(cli);
  addScopeCommands(cli);
  addFragmentCommands(cli);
  addRegexCommands(cli);
  addStackingCommands(cli);
  addSelectionCommands(cli);
  addCacheCommands(cli);
}
