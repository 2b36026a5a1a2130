import type { AssetRef } from "../domain/asset.js";
import {
  type LayerOutline,
  type LayerSource,
  type Selection,
  type StackRecord,
  scopeStackId,
} from "../domain/layer.js";
import { type Projection, table, type ViewDraft } from "./projection.js";

export interface LayerRow extends LayerOutline {
  source?: LayerSource;
  updatedAt: number;
  deleted?: true;
}

export interface StackRow extends StackRecord {
  updatedAt: number;
  /** The row stays, for a chat that was bound to it at that very moment. */
  deleted?: true;
}

/** By the layer's stream. A stack's artifact key is made of its layers' hashes here, so an edit moves exactly those keys. */
export const layerTable = table<LayerRow>("layer");
export const stackTable = table<StackRow>("stack");
export const stackIdTable = table<string[]>("stacks");
export const selectionTable = table<(Selection & { stack: AssetRef })[]>("selections");

function hasStack(view: ViewDraft, id: string): boolean {
  const row = view.get(stackTable, id);
  return row !== undefined && !row.deleted;
}

function save(view: ViewDraft, stack: StackRecord, updatedAt: number): void {
  if (!hasStack(view, stack.id)) view.put(stackIdTable, "", [...(view.get(stackIdTable) ?? []), stack.id]);
  view.put(stackTable, stack.id, { ...stack, updatedAt });
}

/** An owner's stacks and selections, and the outlines of its layers. It holds no prompt text. */
export const stackCache: Projection = {
  name: "stack-cache",
  version: 2,
  streams: ["owner"],
  checkpointEvery: 64,
  on: {
    "layer.outlined": (view, { layer, outline, source }, { time }) => {
      const before = view.get(layerTable, layer.stream);
      if (before?.deleted && !source) return;
      view.put(layerTable, layer.stream, { ...outline, source: source ?? before?.source, updatedAt: time });
      const known = new Set(before?.deleted ? [] : before?.scopes.map(({ id }) => id));
      for (const { id: scopeId } of outline.scopes) {
        const id = scopeStackId(layer.id, scopeId);
        if (!known.has(scopeId) && !hasStack(view, id)) save(view, { id, parts: [{ layer, scopeId }] }, time);
      }
    },
    "asset.unlisted": (view, { asset }) => {
      const layer = view.get(layerTable, asset.stream);
      if (layer) view.put(layerTable, asset.stream, { ...layer, deleted: true });
    },
    "stack.saved": (view, stack, { time }) => save(view, stack, time),
    "stack.deleted": (view, { id }) => {
      view.put(stackTable, id, { ...view.require(stackTable, id), deleted: true });
      view.put(
        stackIdTable,
        "",
        view.require(stackIdTable).filter((other) => other !== id),
      );
    },
    "stack.selected": (view, { level, key, stack }) => {
      const others = (view.get(selectionTable) ?? []).filter((other) => other.level !== level || other.key !== key);
      view.put(selectionTable, "", stack ? [...others, { level, key, stack }] : others);
    },
  },
};
