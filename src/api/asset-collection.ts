import { z } from "zod";
import { type AssetKind, type Assets, sharedOwner } from "../domain/asset.js";
import { dialectSchema } from "../domain/scripting.js";
import { copyInSlices } from "../domain/sliced-json.js";
import { mapInSlices, sortByName } from "../domain/sliced-lists.js";
import { type Visibility, visibilitySchema } from "../domain/visibility.js";
import { type Access, actingOwner } from "../engine/access.js";
import { fileSchema, idSchema, parseArgument } from "../engine/arguments.js";
import { type ImportedAsset, importAsset } from "../engine/import/asset-import.js";
import { withFile, writeFile } from "../engine/import/file-thread.js";
import { deleteAsset } from "../engine/library/asset-deletion.js";
import { type AssetChange, assetHistory, undoAssetChange } from "../engine/library/asset-edits.js";
import {
  findAsset,
  findByRef,
  findListing,
  listedAs,
  requireReadable,
  visibleAssets,
} from "../engine/library/asset-lookup.js";
import { assetPage } from "../engine/library/asset-page.js";
import type { OwnedListing } from "../engine/library/listings.js";
import { kindOfStream } from "../events/stream.js";
import { requireShareable, setVisibility } from "../features/catalogue/sharing.js";
import { stacksBuiltOn } from "../features/stacks/deletion.js";
import type { FileInput } from "../formats/index.js";

const importOptionsSchema = z.strictObject({
  /** Without one, the administrator's import is shared with all owners. */
  owner: idSchema.optional(),
  /** Chooses the id. If that asset exists, the file becomes its next version, and its chats pick it up. */
  id: idSchema.optional(),
  name: idSchema.optional(),
  /** Named in errors, and the default name of a preset or lorebook. */
  fileName: z.string().optional(),
  /** Whether its `<% %>` blocks, helper macros and MVU run. They do by default. */
  scripts: z.boolean().optional(),
  /** What its `<% %>` means. By default its content decides. */
  dialect: dialectSchema.optional(),
  /** Whether a preset keeps its regex scripts; it does by default. */
  withRegex: z.boolean().optional(),
  /** Set in the same commit as the file, so that nobody can read a shared asset before it is `usable`. */
  visibility: visibilitySchema.optional(),
});
export type AssetImportOptions = z.infer<typeof importOptionsSchema>;

export interface AssetSummary {
  id: string;
  name: string;
  /** Absent for a shared asset, and for another owner's. */
  owner?: string;
  updatedAt: number;
  visibility: Visibility;
  /** What the catalogue calls it. Only a card that is not private has one. */
  ref?: string;
  /** Set while the administrator has taken it down. */
  disabled?: { reason?: string };
}

export interface Asset<Kind extends AssetKind> extends AssetSummary {
  version: number;
  value: Assets[Kind];
}

const listOptionsSchema = z.strictObject({
  /** The last asset of the page before. */
  after: z.object({ owner: z.string().optional(), name: z.string(), id: z.string() }).optional(),
  limit: z.int().min(1).optional(),
});

/** The presets, cards or lorebooks that the caller can see. A reference is an id, a name or a card's ref, and to read also a unique start of a name. */
export class AssetCollection<Kind extends AssetKind> {
  protected readonly access: Access;
  readonly #kind: Kind;

  constructor(access: Access, kind: Kind) {
    this.access = access;
    this.#kind = kind;
  }

  /** Importing the same file again makes nothing new. */
  import(file: FileInput, options: AssetImportOptions = {}): Promise<ImportedAsset> {
    const { runtime } = this.access;
    const kind: AssetKind = this.#kind;
    return runtime.call(async () => {
      const { owner, id, visibility, ...given } = parseArgument(importOptionsSchema, options, "options");
      const importer = actingOwner(this.access, owner) ?? sharedOwner;
      requireShareable(kind, importer, visibility);
      // A preset's file holds no name, so an update would otherwise rename it.
      const name =
        given.name ?? (kind === "preset" && id ? (await listedAs(runtime, kind, importer, id))?.name : undefined);
      const imported = await withFile(kind, parseArgument(fileSchema, file, "file"), { ...given, name }, (read) =>
        importAsset(runtime, read, importer, id, visibility),
      );
      const unchanged =
        visibility && imported.status === "unchanged" && (await listedAs(runtime, kind, importer, imported.id));
      if (unchanged) await setVisibility(this.access, kind, unchanged, visibility);
      return imported;
    });
  }

  /** Opens it to other owners, or closes it. Their chats follow at once. */
  setVisibility(reference: string, visibility: Visibility): Promise<AssetSummary> {
    return this.access.runtime.call(async () => {
      const wanted = parseArgument(visibilitySchema, visibility, "visibility");
      const listing = await this.#find(reference, "change");
      return summaryOf(await setVisibility(this.access, this.#kind, listing, wanted));
    });
  }

  /** By name. The administrator's pages go by owner first, the shared assets leading, so that each reads few owners' libraries. */
  list(options: z.input<typeof listOptionsSchema> = {}): Promise<AssetSummary[]> {
    return this.access.runtime.call(async () => {
      const { after, limit } = parseArgument(listOptionsSchema, options, "options");
      if (after || limit) return mapInSlices(await assetPage(this.access, this.#kind, after, limit), summaryOf);
      const all = await mapInSlices(await visibleAssets(this.access, this.#kind), summaryOf);
      return sortByName(all);
    });
  }

  get(reference: string): Promise<Asset<Kind>> {
    return this.access.runtime.call(async () => {
      const { listing, version, value } = await this.load(reference);
      const isAnothers = (this.access.owner ?? listing.owner) !== listing.owner;
      return {
        ...summaryOf(isAnothers ? { ...listing, owner: sharedOwner } : listing),
        version,
        value: await copyInSlices(value),
      };
    });
  }

  /** As a JSON file that SillyTavern opens. */
  export(reference: string): Promise<string> {
    return this.access.runtime.call(async () => writeFile(this.#kind as AssetKind, (await this.load(reference)).value));
  }

  /** Each import and edit, oldest first. */
  history(reference: string): Promise<AssetChange[]> {
    const { runtime } = this.access;
    return runtime.call(async () => assetHistory(runtime, await findAsset(this.access, this.#kind, reference)));
  }

  /** Takes back the latest change that still stands, and returns it. Undoing again goes further back. */
  undo(reference: string, options: { by?: string } = {}): Promise<AssetChange> {
    return this.access.runtime.call(async () => {
      const by = parseArgument(idSchema.optional(), options.by, "by");
      const listing = await findAsset(this.access, this.#kind, reference, "change");
      return (await undoAssetChange(this.access, this.#kind, listing, by)).undone;
    });
  }

  /** Refused while a chat uses it. Old prompts can still be rebuilt, and importing its file brings it back. */
  delete(reference: string): Promise<AssetSummary> {
    return this.access.runtime.call(async () => {
      const listing = await findListing(this.access, this.#kind, reference, "change");
      await deleteAsset(this.access, this.#kind, listing, stacksBuiltOn);
      return summaryOf(listing);
    });
  }

  async #find(reference: string, purpose?: "change"): Promise<OwnedListing> {
    parseArgument(idSchema, reference, this.#kind);
    return (
      (await findByRef(this.access, this.#kind, reference)) ?? findListing(this.access, this.#kind, reference, purpose)
    );
  }

  protected async load(reference: string) {
    const { log, assets } = this.access.runtime;
    const listing = requireReadable(this.access, this.#kind, await this.#find(reference));
    const [version = 0] = await log.heads([listing.stream]);
    return { listing, version, value: await assets.value(this.#kind, listing.stream, version) };
  }
}

export class CardCollection extends AssetCollection<"card"> {
  /** As a PNG card, with the picture that it was imported with. */
  exportPng(reference: string): Promise<Uint8Array> {
    return this.access.runtime.call(async () => {
      const { listing, version, value } = await this.load(reference);
      return writeFile("png", {
        card: value,
        pngBase64: await this.access.runtime.assets.picture(listing.stream, version),
      });
    });
  }
}

function summaryOf({ id, stream, name, owner, updatedAt, visibility, disabled }: OwnedListing): AssetSummary {
  const isOffered = kindOfStream(stream) === "card" && visibility !== "private";
  const more = { ...(isOffered && { ref: stream }), ...(disabled && { disabled: { ...disabled } }) };
  return { id, name, owner: owner || undefined, updatedAt, visibility, ...more };
}
