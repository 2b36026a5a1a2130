import type { Command } from "commander";
import type { CliDefaults } from "../cli/cli.js";
import { importFiles } from "../cli/files.js";
import { addCommands } from "../cli/program.js";
import { hostChecks } from "./checks.js";
import type { HostApi } from "./host.js";
import { hostDiagnostics } from "./limits.js";
import { dataDirOf, sillyClawDirOf } from "./settings.js";

/** What SillyClaw users' scripts expect. */
const sillyClawDefaults: CliDefaults = { json: true, withRegex: false };

export function mount(program: Command, api: HostApi, roots: readonly { name: string; description: string }[]): void {
  for (const { name, description } of roots) {
    // SillyClaw itself may still be installed.
    if (program.commands.some((command) => command.name() === name)) continue;
    // The host's setting would be inherited, and refuse `--json` behind a command's name.
    const root = program.command(name).enablePositionalOptions(false);
    addCommands(root, {
      ...(name === "sillyclaw" && sillyClawDefaults),
      name: `openclaw ${name}`,
      dataDir: dataDirOf(api),
      checks: (run) => hostChecks(api, run),
      hostDiagnostics: (view, stack) => hostDiagnostics(api, view, stack),
      more: (cli) =>
        cli
          .command(
            "import-sillyclaw",
            "import SillyClaw's layers, stacks and selections, with their ids",
            "import-sillyclaw",
          )
          .action(cli.action((run) => importFiles(run, [sillyClawDirOf(api)], {}))),
    }).description(description);
  }
}
