import { basename, join } from "node:path";
import { LorelogError } from "../../domain/errors.js";
import type { ImportReport } from "../../domain/import-report.js";
import type { Selection } from "../../domain/layer.js";
import { noteBrokenRules } from "../../engine/import/asset-file.js";
import { type ImportStatus, importAsset } from "../../engine/import/asset-import.js";
import type { FileBatch, FolderImporter } from "../../engine/import/file-batch.js";
import { refOf } from "../../engine/library/listings.js";
import { changeOwner } from "../../engine/library/owner-command.js";
import type { NewEvent } from "../../events/catalogue.js";
import {
  readSillyClawLayer,
  readSillyClawStack,
  readSillyClawState,
  sillyClawFolder,
} from "../../formats/sillyclaw.js";
import { listingOf } from "../../projections/library.js";
import { StackLibrary } from "./stack-library.js";

const newReport = (): ImportReport => ({ applied: [], kept: [], skipped: [] });

/** Layers, stacks and selections keep their ids. Importing again undoes nothing that was changed here since. */
export const importSillyClawFolder: FolderImporter = async (batch, root, paths) => {
  const folder = sillyClawFolder(paths);
  if (!folder) return false;
  const { layers, stacks, state } = folder;
  const steps = [
    [layers, importLayer],
    [stacks, importStack],
    [state ? [state] : [], importSelections],
  ] as const;
  batch.expect(steps.flatMap(([files]) => files).length);
  for (const [files, importFile] of steps) {
    for (const file of files) await batch.guard(join(root, file), () => importFile(batch, join(root, file)));
  }
  return true;
};

async function importLayer(batch: FileBatch, path: string): Promise<void> {
  const { id, ...read } = readSillyClawLayer(await batch.read(path), batch.readOptions(path));
  noteBrokenRules(read);
  const { name, status, report } = await importAsset(
    batch.runtime,
    { kind: "preset", ...read, ifListed: "keep-edits" },
    batch.assetOwner,
    id,
  );
  batch.record({ path, kind: "preset", id, name, status, report });
}

async function importStack(batch: FileBatch, path: string): Promise<void> {
  const { id, name, layers, contentBindings } = readSillyClawStack(await batch.read(path), path);
  const owner = batch.assetOwner;
  let report = newReport();
  const created = await changeOwner(batch.runtime, owner, async (library) => {
    const stacks = await StackLibrary.of(library);
    const before = stacks.withId(owner, id);
    if (before?.row.imported || before?.row.name !== undefined) return [];
    report = newReport();
    const parts = layers.map(({ layerId, scopeId }) => {
      const listing = library.libraries.flatMap(({ view }) => listingOf(view, "preset", layerId) ?? [])[0];
      if (!listing) {
        throw new LorelogError(
          "asset_not_found",
          `The stack "${name}" needs the layer "${layerId}", which is missing. Put its file back, and import again.`,
        );
      }
      if (!stacks.layer(owner, listing).scopes.some((scope) => scope.id === scopeId)) {
        report.kept.push({ name: scopeId, detail: `the layer "${listing.name}" has no such scope` });
      }
      return { layer: refOf(listing), scopeId };
    });
    return [
      {
        type: "stack.saved",
        data: { id, name: name === before?.name ? undefined : name, parts, contentBindings, imported: true },
      },
    ];
  });
  const status: ImportStatus = created ? "created" : "unchanged";
  batch.record({ path, kind: "stack", id, name, status, report });
}

async function importSelections(batch: FileBatch, path: string): Promise<void> {
  const { defaultStackId, stackByAgentId, stackBySessionKey } = readSillyClawState(await batch.read(path), path);
  const at = (level: Selection["level"], stacks: Record<string, string>) =>
    Object.entries(stacks).map(([key, id]) => ({ level, key, id }));
  const wanted = [
    ...at("default", defaultStackId ? { "": defaultStackId } : {}),
    ...at("agent", stackByAgentId),
    ...at("session", stackBySessionKey),
  ];
  const owner = batch.assetOwner;
  let report = newReport();
  const changed = await changeOwner(batch.runtime, owner, async (library) => {
    const stacks = await StackLibrary.of(library);
    const selected = new Map(stacks.selections(owner).map(({ level, key, stack }) => [`${level} ${key}`, stack.id]));
    report = newReport();
    return wanted.flatMap(({ level, key, id }): NewEvent[] => {
      const name = `${level} ${key}`.trim();
      const stack = stacks.withId(owner, id);
      const here = selected.get(`${level} ${key}`);
      if (here === id) return [];
      if (here !== undefined || !stack) {
        report.skipped.push({
          name,
          detail: here === undefined ? `its stack "${id}" is missing` : `"${here}" is selected here already`,
        });
        return [];
      }
      report.applied.push({ name, detail: `uses "${stack.name}"` });
      return [{ type: "stack.selected", data: { level, key, stack: stack.ref } }];
    });
  });
  batch.record({ path, kind: "settings", name: basename(path), status: changed ? "updated" : "unchanged", report });
}
