import type { AssetKind } from "../../domain/asset.js";
import { LorelogError } from "../../domain/errors.js";
import type { ImportReport } from "../../domain/import-report.js";
import type { Visibility } from "../../domain/visibility.js";
import type { NewEvent } from "../../events/catalogue.js";
import { listingOf } from "../../projections/library.js";
import { runCommand, type Target, targetOf } from "../command.js";
import type { Decision } from "../decision.js";
import { digestInSlices, idFromDigest } from "../digest.js";
import { listingEvents } from "../library/listing-events.js";
import { latestLibrary } from "../library/listings.js";
import { findOwnerStream, type ReadModel } from "../read-model.js";
import type { Runtime } from "../runtime.js";
import { type AssetFile, withPicture } from "./asset-file.js";

export type ImportStatus = "created" | "updated" | "unchanged";

export interface ImportedAsset {
  kind: AssetKind;
  id: string;
  name: string;
  /** Absent for a shared asset. */
  owner?: string;
  version: number;
  status: ImportStatus;
  report: ImportReport;
}

/** With an `id`, the file becomes that asset's next version. Without, its content gives the id. */
export async function importAsset(
  runtime: Runtime,
  file: AssetFile & { portrait?: Uint8Array },
  owner: string,
  id?: string,
  visibility?: Visibility,
): Promise<ImportedAsset> {
  const { kind, value, report, pngBase64 } = withPicture(file);
  const digest = await digestInSlices([value, pngBase64]);
  const alias = id ?? idFromDigest(owner, await digestInSlices([withoutFileName(file), pngBase64]));
  const events = [{ type: `${kind}.imported`, data: { value, digest } } as NewEvent];
  if (pngBase64) events.push({ type: "card.pictured", data: { pngBase64 } });
  const subject = { kind, owner, alias };
  const { decision, version } = await runCommand(runtime, {
    subject,
    async read() {
      const target = await targetOf(runtime, subject);
      const home = target.version > 0 ? await findOwnerStream(runtime, owner) : undefined;
      const listed = home && listingOf((await latestLibrary(runtime, home)).view, kind, alias);
      const same =
        listed && (id === undefined || (await holds(runtime, target, digest, file.ifListed === "keep-edits")));
      return { ...target, listed, same };
    },
    async decide({ stream, listed, same }): Promise<Decision & Pick<ImportedAsset, "status" | "name">> {
      if (listed && file.ifListed === "refuse") {
        throw new LorelogError("id_conflict", `There is a ${kind} "${alias}" already. Choose another id.`);
      }
      if (listed && same) return { events: [], status: "unchanged", name: listed.name };
      const importedAt = new Date(runtime.clock()).toISOString();
      const source = { kind: "sillytavern" as const, importedAt, ...file.source };
      const asset = { id: alias, stream: stream.id };
      const ownerEvents = await listingEvents(runtime.stacks, kind, asset, value, source);
      if (visibility) ownerEvents.push({ type: "asset.shared", data: { kind, asset, visibility } });
      return { events, ownerEvents, status: listed ? "updated" : "created", name: value.name };
    },
  });
  const { status, name } = decision as NonNullable<typeof decision>;
  return { kind, id: alias, owner: owner || undefined, version, status, name, report };
}

/** Whether the asset is this very file. With `orHeld`, edits since its import do not count. */
async function holds(model: ReadModel, { stream, version }: Target, digest: string, orHeld: boolean): Promise<boolean> {
  const row = await model.assets.row(stream.id, version);
  if (row.digest !== undefined || !orHeld) return row.digest === digest;
  const [imported] = await model.log.pick(stream.id, [row.imported]);
  return imported?.type === "preset.imported" && imported.data.digest === digest;
}

/** A renamed copy of a preset or card is the same thing. A book is not, as other files link to it by its name. */
function withoutFileName({ kind, value }: AssetFile): object {
  if (kind === "lorebook") return value;
  return { ...value, [kind === "card" ? "fileName" : "name"]: undefined };
}
