import { z } from "zod";
import { sharedOwner } from "../../domain/asset.js";
import { LorelogError } from "../../domain/errors.js";
import { randomId } from "../../domain/random-id.js";
import { mapInSlices, sortByName } from "../../domain/sliced-lists.js";
import type { Access } from "../../engine/access.js";
import { idSchema, parseArgument } from "../../engine/arguments.js";
import { importAsset } from "../../engine/import/asset-import.js";
import { writeFile } from "../../engine/import/file-thread.js";
import { deleteAsset } from "../../engine/library/asset-deletion.js";
import { type AssetChange, assetHistory, undoAssetChange } from "../../engine/library/asset-edits.js";
import { visibleAssets } from "../../engine/library/asset-lookup.js";
import { readPreset } from "../../formats/index.js";
import { defaultPlan } from "../../prompt/index.js";
import { activeOrder } from "./compiler/flatten.js";
import { loadLayer } from "./compiler/layer.js";
import { diffLayers, type LayerDifference } from "./compiler/layer-diff.js";
import { stacksBuiltOn } from "./deletion.js";
import { editLayer, editReport, findLayer, type LayerEdit, readLayer, sourceOfLayer } from "./layer-access.js";
import { LayerFragments } from "./layer-fragments.js";
import { LayerRegex } from "./layer-regex.js";
import {
  type LayerDetail,
  type LayerOverview,
  type LayerSummary,
  layerDetail,
  layerOverview,
  layerSummary,
} from "./layer-reports.js";
import { LayerScopes } from "./layer-scopes.js";
import { briefOf, type StackBrief, StackLibrary } from "./stack-library.js";

const versionsSchema = z.strictObject({ from: z.int().optional(), to: z.int().optional() });

export interface LayerDiff {
  layerId: string;
  from: number;
  to: number;
  differences: LayerDifference[];
}

/** The caller's presets, seen as layers; import one with `presets.import`. A reference is an id or a name, and to read also a unique start of a name. */
export class Layers {
  readonly scopes: LayerScopes;
  readonly fragments: LayerFragments;
  readonly regex: LayerRegex;
  readonly #access: Access;

  constructor(access: Access) {
    this.#access = access;
    this.scopes = new LayerScopes(access);
    this.fragments = new LayerFragments(access);
    this.regex = new LayerRegex(access);
  }

  /** By name. It reads no layer. */
  list(): Promise<LayerSummary[]> {
    return this.#access.runtime.call(async () => {
      const listings = await visibleAssets(this.#access, "preset");
      const library = await StackLibrary.visibleTo(this.#access);
      const summaries = await mapInSlices(listings, (one) => layerSummary(one, library.layer(one.owner, one)));
      return sortByName(summaries);
    });
  }

  show(layer: string): Promise<LayerDetail> {
    return readLayer(this.#access, layer, async (open) => layerDetail(open, await sourceOfLayer(this.#access, open)));
  }

  /** Its counts and the stacks that use it: what an import reports. */
  overview(layer: string): Promise<{ ok: true; layer: LayerOverview; stacks: StackBrief[] }> {
    const { runtime, owner } = this.#access;
    return readLayer(this.#access, layer, async (open) => ({
      ok: true,
      layer: layerOverview(open, await sourceOfLayer(this.#access, open)),
      stacks: (await StackLibrary.reaching(runtime, owner ?? open.listing.owner)).using(open.listing).map(briefOf),
    }));
  }

  /** An empty layer with one scope. The administrator's layers are shared. */
  create(layer: { name: string; id?: string }): ReturnType<Layers["overview"]> {
    const { runtime, owner = sharedOwner } = this.#access;
    return runtime.call(async () => {
      const { name, id = randomId() } = parseArgument(
        z.strictObject({ name: idSchema, id: idSchema.optional() }),
        layer,
        "layer",
      );
      const file = {
        openai_max_context: defaultPlan.maxContext,
        openai_max_tokens: defaultPlan.maxResponse,
        prompts: [],
        prompt_order: [{ character_id: activeOrder, order: [] }],
      };
      await importAsset(
        runtime,
        { kind: "preset", ...readPreset(JSON.stringify(file), { name }), ifListed: "refuse" },
        owner,
        id,
      );
      return new Layers({ runtime, owner }).overview(id);
    });
  }

  /** The stacks that are named after it follow. */
  rename(layer: string, name: string): Promise<LayerEdit & { layer: { id: string; name: string } }> {
    return editLayer(this.#access, layer, (draft, { id }) => {
      draft.name = parseArgument(idSchema, name, "name");
      return { summary: `rename to "${name}"`, report: () => ({ layer: { id, name } }) };
    });
  }

  /** With the stacks of its scopes. Refused while a chat, a selection or another stack uses it. */
  delete(layer: string): Promise<{ id: string; name: string }> {
    return this.#access.runtime.call(async () => {
      const listing = await findLayer(this.#access, layer, "change");
      await deleteAsset(this.#access, "preset", listing, stacksBuiltOn, "layer");
      return { id: listing.id, name: listing.name };
    });
  }

  /** As a preset that SillyTavern opens. */
  export(layer: string): Promise<string> {
    return readLayer(this.#access, layer, ({ preset }) => writeFile("preset", preset));
  }

  /** Each import and edit, oldest first. */
  history(layer: string): Promise<AssetChange[]> {
    const { runtime } = this.#access;
    return runtime.call(async () => assetHistory(runtime, await findLayer(this.#access, layer, "read")));
  }

  /** By default, what the latest change did. */
  diff(layer: string, versions: z.infer<typeof versionsSchema> = {}): Promise<LayerDiff> {
    const { runtime } = this.#access;
    return runtime.call(async () => {
      const { id, name, stream } = await findLayer(this.#access, layer, "read");
      const [head = 0] = await runtime.log.heads([stream]);
      const { to = head, from = Math.max(1, to - 1) } = parseArgument(versionsSchema, versions, "versions");
      const at = async (version: number) => {
        if (version >= 1 && version <= head) return loadLayer(await runtime.assets.value("preset", stream, version));
        throw new LorelogError(
          "version_not_found",
          `The layer "${name}" has no version ${version}. Choose from 1 to ${head}.`,
        );
      };
      const after = await at(to);
      return { layerId: id, from, to, differences: await diffLayers(await at(from), after) };
    });
  }

  /** Takes back the latest change that still stands. Undoing again goes further back. */
  undo(layer: string): Promise<LayerEdit & { undone: AssetChange }> {
    return this.#access.runtime.call(async () => {
      const listing = await findLayer(this.#access, layer, "change");
      const edited = await undoAssetChange(this.#access, "preset", listing);
      return editReport(this.#access, listing, edited, { undone: edited.undone });
    });
  }
}
