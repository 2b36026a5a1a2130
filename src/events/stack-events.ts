import { z } from "zod";
import { assetKindSchema, assetRefSchema } from "../domain/asset.js";
import { layerOutlineSchema, selectionSchema, stackRecordSchema } from "../domain/layer.js";
import { layerSourceSchema } from "../domain/preset.js";
import { event, id } from "./event-definition.js";

/** All in an owner's stream. */
export const stackEvents = {
  /** Goes with each edit. Unlike `asset.listed`, it cannot bring back what was deleted a moment before. */
  "asset.relisted": event({ kind: assetKindSchema, asset: assetRefSchema, name: z.string() }),
  /** The asset's own stream stays, so that old prompts can be built again. */
  "asset.unlisted": event({ kind: assetKindSchema, asset: assetRefSchema }),
  /** Goes with each import and edit of a preset. Only an import has a `source`. */
  "layer.outlined": event({ layer: assetRefSchema, outline: layerOutlineSchema, source: layerSourceSchema.optional() }),
  "stack.saved": event(stackRecordSchema.shape),
  "stack.deleted": event({ id }),
  /** The `stream` of a stack is its owner's. `null` clears the selection. */
  "stack.selected": event({ ...selectionSchema.shape, stack: assetRefSchema.nullable() }),
};
