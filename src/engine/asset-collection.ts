import { z } from "zod";
import { type AssetKind, type Assets, sharedOwner } from "../domain/asset.js";
import {
  type FileInput,
  readCard,
  readLorebook,
  readPreset,
  writeCard,
  writeCardPng,
  writeLorebook,
  writePreset,
} from "../formats/index.js";
import { type Access, actingOwner } from "./access.js";
import { fileSchema, idSchema, parseArgument } from "./arguments.js";
import { type ImportedAsset, importAsset } from "./asset-import.js";
import { lookUp } from "./lookup.js";
import { latestLibrary, listLibrary, type OwnedListing, Shelf, soughtAsset } from "./shelf.js";

const importOptionsSchema = z.strictObject({
  /** Without one, the administrator's import is shared with all owners. */
  owner: idSchema.optional(),
  /** Chooses the id. If that asset exists, the file becomes its next version, and its chats pick it up. */
  id: idSchema.optional(),
  name: idSchema.optional(),
  /** Named in errors, and the default name of a preset or lorebook. */
  fileName: z.string().optional(),
  /** Whether its `<% %>` blocks run. By default they do, unless the file was written for EJS. */
  scripts: z.boolean().optional(),
});
export type AssetImportOptions = z.infer<typeof importOptionsSchema>;

export interface AssetSummary {
  id: string;
  name: string;
  /** Absent for a shared asset. */
  owner?: string;
  updatedAt: number;
}

export interface Asset<Kind extends AssetKind> extends AssetSummary {
  version: number;
  value: Assets[Kind];
}

const readers = { preset: readPreset, card: readCard, lorebook: readLorebook };
const writers: { [Kind in AssetKind]: (value: Assets[Kind]) => string } = {
  preset: writePreset,
  card: writeCard,
  lorebook: writeLorebook,
};

/** The presets, cards or lorebooks that the caller can see. A reference is an id, a name or a unique prefix. */
export class AssetCollection<Kind extends AssetKind> {
  protected readonly access: Access;
  readonly #kind: Kind;

  constructor(access: Access, kind: Kind) {
    this.access = access;
    this.#kind = kind;
  }

  /** Importing the same file again makes nothing new. */
  import(file: FileInput, options: AssetImportOptions = {}): Promise<ImportedAsset> {
    return this.access.runtime.call(() => {
      const { owner, id, ...readOptions } = parseArgument(importOptionsSchema, options, "options");
      const importer = actingOwner(this.access, owner) ?? sharedOwner;
      const read = readers[this.#kind](parseArgument(fileSchema, file, "file"), readOptions);
      return importAsset(this.access.runtime, { kind: this.#kind, ...read }, importer, id);
    });
  }

  list(): Promise<AssetSummary[]> {
    return this.access.runtime.call(async () =>
      (await visibleAssets(this.access, this.#kind)).map(summaryOf).sort((a, b) => a.name.localeCompare(b.name, "en")),
    );
  }

  get(reference: string): Promise<Asset<Kind>> {
    return this.access.runtime.call(async () => {
      const { listing, version, value } = await this.load(reference);
      return { ...summaryOf(listing), version, value: structuredClone(value) };
    });
  }

  /** As a JSON file that SillyTavern opens. */
  export(reference: string): Promise<string> {
    return this.access.runtime.call(async () => writers[this.#kind]((await this.load(reference)).value));
  }

  protected async load(reference: string) {
    const { log, assets } = this.access.runtime;
    const listing = await findAsset(this.access, this.#kind, reference);
    const [version = 0] = await log.heads([listing.stream]);
    return { listing, version, value: await assets.value(this.#kind, listing.stream, version) };
  }
}

export class CardCollection extends AssetCollection<"card"> {
  /** As a PNG card, with the picture that it was imported with. */
  exportPng(reference: string): Promise<Uint8Array> {
    return this.access.runtime.call(async () => {
      const { listing, version, value } = await this.load(reference);
      return writeCardPng(value, await this.access.runtime.assets.picture(listing.stream, version));
    });
  }
}

async function findAsset(access: Access, kind: AssetKind, reference: string): Promise<OwnedListing> {
  parseArgument(idSchema, reference, kind);
  if (access.owner !== undefined) return (await Shelf.open(access.runtime, access.owner)).find(kind, reference);
  const [stream, another] = await access.runtime.log.streams({ kind, alias: reference });
  if (stream && !another) return (await Shelf.open(access.runtime, stream.owner)).find(kind, reference);
  return lookUp(await visibleAssets(access, kind), soughtAsset(kind, reference));
}

async function visibleAssets({ runtime, owner }: Access, kind: AssetKind): Promise<OwnedListing[]> {
  if (owner !== undefined) return (await Shelf.open(runtime, owner)).list(kind);
  const listings: OwnedListing[][] = [];
  for (const stream of await runtime.log.streams({ kind: "owner" })) {
    listings.push(await listLibrary(runtime, await latestLibrary(runtime, stream), kind));
  }
  return listings.flat();
}

function summaryOf({ id, name, owner, updatedAt }: OwnedListing): AssetSummary {
  return { id, name, owner: owner || undefined, updatedAt };
}
