import colors from "picocolors";
import type { LayerDetail, LayerDiff } from "../../index.js";
import { type Cli, integer } from "../cli.js";
import { writeOut } from "../files.js";
import { oneLine, printable, table, timeText } from "../terminal.js";
import { answering, editText, fieldsText, sections } from "./actions.js";
import { fragmentTable } from "./fragments.js";
import { ruleTable } from "./regex.js";

export function addLayerCommands(cli: Cli): void {
  cli.command("layers", "look into presets and edit them; each imported preset is a layer", "layers list");

  cli.command("layers list", "list the layers", "layers list").action(
    answering(
      cli,
      (view) => view.layers.list(),
      (layers) =>
        table(
          ["Id", "Name", "Fragments", "Scopes", "Rules on", "Updated", "Owner"],
          layers.map((layer) => [
            layer.id,
            layer.name,
            layer.fragmentCount,
            layer.scopeCount,
            `${layer.enabledRegexCount} of ${layer.regexCount}`,
            timeText(Date.parse(layer.updatedAt)),
            layer.owner ?? "shared",
          ]),
          "No layers. Import a preset to get one.",
        ),
    ),
  );

  cli
    .command("layers show <layer>", "show a layer's scopes, fragments, rules and diagnostics", "layers show lighthouse")
    .action(answering(cli, (view, layer: string) => view.layers.show(layer), layerText));

  cli
    .command("layers create <name>", "make an empty layer, with one scope and its stack", 'layers create "House rules"')
    .option("--id <id>", "its id (default: a random one)")
    .action(
      answering(
        cli,
        (view, name: string, { id }: { id?: string }) => view.layers.create({ name, id }),
        ({ layer }) => oneLine(`Created the layer "${layer.name}", id ${layer.id}.`),
      ),
    );

  cli.command("layers rename <layer> <name>", "rename a layer", "layers rename lighthouse Harbour").action(
    answering(
      cli,
      (view, layer: string, name: string) => view.layers.rename(layer, name),
      (edit) => editText(`Renamed it to "${edit.layer.name}".`, edit),
    ),
  );

  cli
    .command(
      "layers delete <layer>",
      "delete a layer and the stacks of its scopes, if nothing uses them",
      "layers delete lighthouse --yes",
    )
    .option("--yes", "do not ask")
    .action(
      cli.action(async (run, reference: string, { yes }: { yes?: boolean }) => {
        const { layers } = await run.view();
        const { name } = await layers.show(reference);
        await run.confirm(oneLine(`Delete the layer "${name}"?`), yes);
        await run.show({ ok: true, layer: await layers.delete(reference) }, () =>
          oneLine(`Deleted the layer "${name}".`),
        );
      }),
    );

  cli
    .command(
      "layers export <layer>",
      "write a layer as a preset that SillyTavern opens",
      "layers export lighthouse --out preset.json",
    )
    .option("--out <file>", "where to write it (default: standard output)")
    .action(
      cli.action(async (run, layer: string, { out }: { out?: string }) =>
        writeOut(run, await (await run.view()).layers.export(layer), out),
      ),
    );

  cli.command("layers history <layer>", "list each import and edit of a layer", "layers history lighthouse").action(
    answering(
      cli,
      (view, layer: string) => view.layers.history(layer),
      (changes) =>
        table(
          ["Version", "Time", "Change", "By"],
          changes.map(({ version, time, summary, undone, by }) => [
            version,
            timeText(time),
            undone ? `${summary} (undone)` : summary,
            by,
          ]),
        ),
    ),
  );

  cli
    .command(
      "layers diff <layer>",
      "compare two versions of a layer; by default, the last two",
      "layers diff lighthouse --from 1",
    )
    .option("--from <version>", "the older version", integer)
    .option("--to <version>", "the newer version", integer)
    .action(
      answering(
        cli,
        (view, layer: string, versions: { from?: number; to?: number }) => view.layers.diff(layer, versions),
        diffText,
      ),
    );

  cli
    .command(
      "layers undo <layer>",
      "take back a layer's latest change; repeat to go further back",
      "layers undo lighthouse",
    )
    .action(
      answering(
        cli,
        (view, layer: string) => view.layers.undo(layer),
        (edit) => editText(`Undid version ${edit.undone.version}: ${edit.undone.summary}.`, edit),
      ),
    );
}

function layerText({ id, name, source, scopes, fragments, regex, diagnostics }: LayerDetail): string {
  const scopeRows = scopes.map((scope) => [
    scope.id,
    `${scope.entries.filter(({ enabled }) => enabled).length} of ${scope.entries.length}`,
    scope.preferredRenderer,
  ]);
  return sections(
    fieldsText({ Layer: name, Id: id, File: source?.fileName }),
    table(["Scope", "Entries on", "Renderer"], scopeRows, "No scopes."),
    fragmentTable(fragments),
    ruleTable(regex.rules),
    diagnostics.map(({ severity, code, message }) => oneLine(`${severity}: ${message} (${code})`)).join("\n"),
  );
}

function diffText({ from, to, differences }: LayerDiff): string {
  const paint = (diff: string) =>
    printable(diff).replace(/^[-+].*/gm, (line) => (line.startsWith("+") ? colors.green(line) : colors.red(line)));
  const parts = differences.map(
    ({ part, change, diff }) => `${colors.bold(oneLine(`${part}: ${change}`))}\n${paint(diff)}`,
  );
  return sections(...parts) || `Versions ${from} and ${to} are the same.`;
}
