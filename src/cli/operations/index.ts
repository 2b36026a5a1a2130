import type { Cli } from "../cli.js";
import { addBackupCommands } from "./backup.js";
import { addErasureCommands } from "./erasure.js";
import { addHealthCommands } from "./health.js";
import { addTransferCommands } from "./transfer.js";

export function addOperationCommands(cli: Cli): void {
  addBackupCommands(cli);
  addHealthCommands(cli);
  addTransferCommands(cli);
  addErasureCommands(cli);
}
