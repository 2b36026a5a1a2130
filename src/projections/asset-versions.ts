import type { RecordedEvent } from "../events/log.js";
import { type Projection, table, type ViewDraft } from "./projection.js";

/** Where an asset's value is in its stream. The value itself is never copied into a view. */
export interface AssetRow {
  imported: number;
  /** Of the imported value until it is edited, so that importing it again changes nothing. */
  digest?: string;
  picture?: number;
}

export const assetTable = table<AssetRow>("asset");

function imported(view: ViewDraft, { digest }: { digest: string }, { version }: RecordedEvent): void {
  view.put(assetTable, "", { ...view.get(assetTable), imported: version, digest });
}

function edited(view: ViewDraft): void {
  view.put(assetTable, "", { ...view.require(assetTable), digest: undefined });
}

export const assetVersions: Projection = {
  name: "assets",
  version: 1,
  streams: ["preset", "card", "lorebook"],
  // Its events are few and large, so none should be read twice.
  checkpointEvery: 1,
  on: {
    "preset.imported": imported,
    "lorebook.imported": imported,
    "card.imported": imported,
    "preset.edited": edited,
    "lorebook.edited": edited,
    "card.edited": edited,
    "card.pictured": (view, _, { version }) =>
      view.update(assetTable, "", (asset) => {
        asset.picture = version;
      }),
  },
};
