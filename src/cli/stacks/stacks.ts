import type {
  GenerationType,
  OwnerView,
  StackDetail,
  StackDiagnostics,
  StackInspection,
  StackParts,
  StackPreview,
} from "../../index.js";
import type { Cli, HostDiagnostic } from "../cli.js";
import { writeOut } from "../files.js";
import { oneLine, table } from "../terminal.js";
import { answering, counted, fieldsText, insertionText, sections } from "./actions.js";

const partsHelp = "each part is a stack, or <layer>--<scope>";

export function addStackingCommands(cli: Cli): void {
  cli.command("stacks", "put layers together in stacks, which chats are bound to", "stacks list");

  cli.command("stacks list", "list the stacks; nothing is compiled", "stacks list").action(
    answering(
      cli,
      (view) => view.stacks.list(),
      (stacks) =>
        table(
          ["Id", "Name", "Layers", "Renderer", "Cache", "Owner"],
          stacks.map(({ id, name, layerIds, preferredRenderer, artifactKey, placementSummary, owner = "shared" }) => [
            id,
            name,
            layerIds.length,
            preferredRenderer,
            (placementSummary && "warm") ?? (artifactKey && "stale") ?? "cold",
            owner,
          ]),
          "No stacks. Import a preset to get one for each of its prompt orders.",
        ),
    ),
  );

  cli
    .command("stacks show <stack>", "show a stack's layers", "stacks show Story")
    .action(answering(cli, (view, stack: string) => view.stacks.show(stack), stackText));

  cli
    .command("stacks inspect <stack>", "show where each entry goes, without its text", "stacks inspect Story")
    .action(answering(cli, (view, stack: string) => view.stacks.inspect(stack), inspectionText));

  cli
    .command("stacks diagnostics <stack>", "show what the import and the planner noticed", "stacks diagnostics Story")
    .action(
      answering(
        cli,
        async (view, stack: string) => ({
          ...(await view.stacks.diagnostics(stack)),
          hostDiagnostics: await cli.defaults.hostDiagnostics?.(view, stack),
        }),
        diagnosticsText,
      ),
    );

  cli
    .command(
      "stacks preview <stack>",
      "show the request in order, with roles, depths and token counts",
      "stacks preview Story --type continue",
    )
    .option("--type <type>", "normal, regenerate, swipe, continue, impersonate or quiet")
    .action(
      answering(
        cli,
        (view, stack: string, options: { type?: GenerationType }) => view.stacks.preview(stack, options),
        previewText,
      ),
    );

  cli
    .command(
      "stacks create <name> <parts...>",
      `make a stack of one or more layers; ${partsHelp}`,
      'stacks create Story lighthouse--100001 "House rules"',
    )
    .option("--id <id>", "its id (default: a random one)")
    .action(
      answering(
        cli,
        async (view, name: string, parts: string[], { id }: { id?: string }) =>
          view.stacks.create({ name, id, parts: await partsOf(view, parts) }),
        stackText,
      ),
    );

  cli
    .command(
      "stacks compose <stack> <parts...>",
      `replace a stack's layers; ${partsHelp}`,
      'stacks compose Story "House rules" lighthouse--100001',
    )
    .action(
      answering(
        cli,
        async (view, stack: string, parts: string[]) => view.stacks.compose(stack, await partsOf(view, parts)),
        stackText,
      ),
    );

  cli
    .command("stacks rename <stack> <name>", "rename a stack", "stacks rename Story Saga")
    .action(answering(cli, (view, stack: string, name: string) => view.stacks.rename(stack, name), stackText));

  cli
    .command("stacks delete <stack>", "delete a stack that nothing uses; its layers stay", "stacks delete Story --yes")
    .option("--yes", "do not ask")
    .action(
      cli.action(async (run, reference: string, { yes }: { yes?: boolean }) => {
        const { stacks } = await run.view();
        const { name } = await stacks.show(reference);
        await run.confirm(oneLine(`Delete the stack "${name}"?`), yes);
        await run.show({ ok: true, stack: await stacks.delete(reference) }, () =>
          oneLine(`Deleted the stack "${name}".`),
        );
      }),
    );

  cli
    .command(
      "stacks export <stack>",
      "write a stack as one preset that SillyTavern opens",
      "stacks export Story --out story.json",
    )
    .option("--out <file>", "where to write it (default: standard output)")
    .action(
      cli.action(async (run, stack: string, { out }: { out?: string }) =>
        writeOut(run, await (await run.view()).stacks.export(stack), out),
      ),
    );
}

async function partsOf(view: OwnerView, words: string[]): Promise<StackParts> {
  const known = new Set((await view.stacks.list()).flatMap(({ id, name }) => [id, name]));
  return words.map((word) => {
    const [, layer, scope] = /^(.+)--(.+)$/.exec(word) ?? [];
    return layer && scope && !known.has(word) ? { layer, scope } : word;
  });
}

function stackText({ id, name, preferredRenderer, layers }: StackDetail): string {
  return sections(
    fieldsText({ Stack: name, Id: id, Renderer: preferredRenderer }),
    table(
      ["Layer", "Scope"],
      layers.map(({ layerId, scopeId }) => [layerId, scopeId]),
    ),
  );
}

export function placementFields({
  placementSummary: { hook, engine },
  diagnosticsSummary,
}: Pick<StackInspection, "placementSummary" | "diagnosticsSummary">) {
  return {
    Hooks: `${hook.prependSystem} ahead of the system prompt, ${hook.prependContext} ahead of the user's message`,
    Engine: `${engine.beforeHistory} before the history, ${engine.absolute} inside it, ${engine.afterHistory} after it`,
    Diagnostics: diagnosticsSummary.join(", ") || "none",
  };
}

function inspectionText(inspection: StackInspection): string {
  const { stack, layers, artifact, hookEnvelope, engineInsertions, regexArtifact } = inspection;
  const entries = [
    ...Object.entries(hookEnvelope).flatMap(([slot, inSlot]) =>
      inSlot.map((entry) => ({ ...entry, via: `hook: ${slot}` })),
    ),
    ...engineInsertions.map((entry) => ({ ...entry, via: `engine: ${entry.reason.replace("engine-required-", "")}` })),
  ];
  const rows = entries
    .map(({ key, name, role, insertion, chars, via }) => [
      Number(key.split(":").at(-1)),
      name,
      role,
      insertionText(insertion),
      chars,
      via,
    ])
    .sort(([a], [b]) => Number(a) - Number(b));
  return sections(
    fieldsText({
      Stack: stack.name,
      Id: stack.id,
      Layers: layers.map(({ name }) => name).join(", "),
      Renderer: stack.preferredRenderer,
      Artifact: artifact.key,
      ...placementFields(inspection),
      Rules: regexArtifact.rules.map(({ name }) => name).join(", ") || "none",
    }),
    table(["#", "Entry", "Role", "Insertion", "Chars", "Placed by"], rows, "No entry has text."),
  );
}

function diagnosticsText(found: StackDiagnostics & { hostDiagnostics?: HostDiagnostic[] }): string {
  const all = [...found.importDiagnostics, ...found.planDiagnostics, ...(found.hostDiagnostics ?? [])];
  const { Hooks, Engine } = placementFields(found);
  return sections(
    fieldsText({ Stack: found.stack.name, Hooks, Engine }),
    all.map(({ severity, code, message }) => oneLine(`${severity}: ${message} (${code})`)).join("\n") ||
      "No diagnostics.",
  );
}

function previewText({ rows, tokens }: StackPreview): string {
  const cells = rows.map(({ name, role, depth, order, marker, text, tokens }) => [
    role,
    depth,
    order,
    marker ? "" : tokens,
    oneLine(name, 30),
    marker ? `<${marker}>` : oneLine(text.trim(), 60),
  ]);
  return sections(
    table(["Role", "Depth", "Order", "Tokens", "Name", "Text"], cells),
    `${counted(tokens, "token")} as written. A chat fills each <marker> and runs the placeholders.`,
  );
}
