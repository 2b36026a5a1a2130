import type { LayerEdit, Neighbour, ScopeDetail } from "../../index.js";
import type { Cli } from "../cli.js";
import { table } from "../terminal.js";
import { answering, editText, insertionText, sections, withNeighbour } from "./actions.js";

export function addScopeCommands(cli: Cli): void {
  cli.command("layers scopes", "look at a layer's prompt orders, and change them", "layers scopes list lighthouse");

  cli.command("layers scopes list <layer>", "list a layer's scopes", "layers scopes list lighthouse").action(
    answering(
      cli,
      (view, layer: string) => view.layers.scopes.list(layer),
      (scopes) =>
        table(
          ["Id", "Name", "Entries on", "Renderer"],
          scopes.map((scope) => [
            scope.id,
            scope.name,
            `${scope.enabledEntries} of ${scope.entries}`,
            scope.preferredRenderer,
          ]),
          "No scopes.",
        ),
    ),
  );

  cli
    .command(
      "layers scopes show <layer> <scope>",
      "show a scope's entries in order",
      "layers scopes show lighthouse 100001",
    )
    .action(answering(cli, (view, layer: string, scope: string) => view.layers.scopes.show(layer, scope), scopeText));

  const edits = [
    ["enable", "switch a fragment on in a scope", ""],
    ["disable", "switch a fragment off in a scope", ""],
    ["move", "move a fragment within a scope", " --before main"],
    ["add", "list one of the layer's fragments in a scope; at the end by default", " --after main"],
    ["remove", "take a fragment out of a scope; it stays in the layer", ""],
  ] as const;
  for (const [verb, description, flags] of edits) {
    const command = cli.command(
      `layers scopes ${verb} <layer> <scope> <fragment>`,
      description,
      `layers scopes ${verb} lighthouse 100001 style${flags}`,
    );
    if (flags) withNeighbour(command, "fragment");
    command.action(
      answering(
        cli,
        (view, layer: string, scope: string, fragment: string, place: Neighbour) =>
          view.layers.scopes[verb](layer, scope, fragment, place),
        (edit: LayerEdit & { scope: ScopeDetail }) => sections(scopeText(edit.scope), editText("Saved.", edit)),
      ),
    );
  }
}

function scopeText({ entries }: ScopeDetail): string {
  return table(
    ["#", "On", "Fragment", "Name", "Role", "Insertion", "Chars"],
    entries.map(({ ordinal, enabled, fragmentId, name, marker, role, insertion, chars }) => [
      ordinal,
      enabled ? "yes" : "no",
      fragmentId,
      name,
      marker ? "marker" : role,
      insertionText(insertion),
      chars,
    ]),
    "No entries.",
  );
}
