import type { AssetKind, Assets } from "../domain/asset.js";
import { hasCode } from "../domain/errors.js";
import type { ImportReport } from "../domain/import-report.js";
import type { NewEvent } from "../events/catalogue.js";
import { newStream } from "../events/stream.js";
import { retryingConflicts } from "./command-queue.js";
import { digestOf, idFromDigest } from "./digest.js";
import type { Runtime } from "./runtime.js";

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

export interface AssetFile<Kind extends AssetKind = AssetKind> {
  kind: Kind;
  value: Assets[Kind];
  report: ImportReport;
  portrait?: Uint8Array;
}

/** With an `id`, the file becomes that asset's next version. Without, its content gives the id. */
export async function importAsset(
  runtime: Runtime,
  file: AssetFile,
  owner: string,
  id?: string,
): Promise<ImportedAsset> {
  const { kind, value, report } = file;
  const pngBase64 = file.portrait && Buffer.from(file.portrait).toString("base64");
  const digest = digestOf([value, pngBase64]);
  const alias = id ?? idFromDigest(owner, digestOf([withoutFileName(file), pngBase64]));
  const events = [{ type: `${kind}.imported`, data: { value, digest } } as NewEvent];
  if (pngBase64) events.push({ type: "card.pictured", data: { pngBase64 } });
  const ownerStream = await runtime.owners.ensure(owner);

  const attempt = async (): Promise<Pick<ImportedAsset, "version" | "status" | "name">> => {
    const [existing] = await runtime.log.streams({ kind, owner, alias });
    const stream = existing ?? newStream(kind, owner, alias);
    const [head = 0] = await runtime.log.heads([stream.id]);
    if (existing && (id === undefined || (await runtime.assets.row(stream.id, head)).digest === digest)) {
      return { version: head, status: "unchanged", name: (await runtime.assets.value(kind, stream.id, head)).name };
    }
    const listed: NewEvent = {
      type: "asset.listed",
      data: { kind, asset: { id: alias, stream: stream.id }, name: value.name },
    };
    try {
      const version = await runtime.log.append(
        [
          { stream, expected: head, events },
          { stream: ownerStream, expected: "any", events: [listed] },
        ],
        { time: runtime.clock() },
      );
      return { version, status: existing ? "updated" : "created", name: value.name };
    } catch (error) {
      if (hasCode(error, "id_conflict")) return attempt();
      throw error;
    }
  };
  return { kind, id: alias, owner: owner || undefined, ...(await retryingConflicts(attempt)), report };
}

/** A renamed copy of a preset or card is the same thing. A book is not, as other files link to it by its name. */
function withoutFileName({ kind, value }: AssetFile): object {
  if (kind === "lorebook") return value;
  return { ...value, [kind === "card" ? "fileName" : "name"]: undefined };
}
