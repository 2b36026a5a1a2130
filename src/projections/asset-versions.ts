import type { Lorebook } from "../domain/lorebook.js";
import { type UidRanges, withUids } from "../domain/uid-ranges.js";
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
/** Every uid that the book, or the card's book, has ever had, so that none is given out again. */
export const usedUidTable = table<UidRanges>("uids");

function useUids(view: ViewDraft, uids: readonly number[]): void {
  const used = view.get(usedUidTable) ?? [];
  const more = withUids(used, uids);
  if (more !== used) view.put(usedUidTable, "", more);
}

const uidsOf = (book: Lorebook | undefined) => book?.entries.map(({ uid }) => uid) ?? [];

function imported(view: ViewDraft, { digest }: { digest: string }, { version }: RecordedEvent): void {
  view.put(assetTable, "", { ...view.get(assetTable), imported: version, digest });
}

function edited(view: ViewDraft, { uid }: { uid?: number }): void {
  if (uid !== undefined) useUids(view, [uid]);
  view.put(assetTable, "", { ...view.require(assetTable), digest: undefined });
}

export const assetVersions: Projection = {
  name: "assets",
  version: 2,
  streams: ["preset", "card", "lorebook"],
  // Its events are few and large, so none should be read twice.
  checkpointEvery: 1,
  on: {
    "preset.imported": imported,
    "lorebook.imported": (view, data, event) => {
      imported(view, data, event);
      useUids(view, uidsOf(data.value));
    },
    "card.imported": (view, data, event) => {
      imported(view, data, event);
      useUids(view, uidsOf(data.value.embeddedBook));
    },
    "preset.edited": edited,
    "lorebook.edited": edited,
    "card.edited": edited,
    "card.pictured": (view, _, { version }) =>
      view.update(assetTable, "", (asset) => {
        asset.picture = version;
      }),
  },
};
