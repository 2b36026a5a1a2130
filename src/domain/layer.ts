import { z } from "zod";
import { assetRefSchema } from "./asset.js";
import { jsonSchema } from "./json.js";
import type { layerSourceSchema } from "./preset.js";

export type LayerSource = z.infer<typeof layerSourceSchema>;

/** What a host needs in order to place all of a scope, weakest first. It is only a label. */
export const rendererSchema = z.enum(["hooks", "hybrid", "context-engine"]);
export type Renderer = z.infer<typeof rendererSchema>;

/** All that lists and cache keys need to know of a layer, so that they never read it. */
export const layerOutlineSchema = z.object({
  name: z.string(),
  hash: z.string(),
  fragmentCount: z.number(),
  absoluteCount: z.number(),
  regexCount: z.number(),
  enabledRegexCount: z.number(),
  scopes: z.array(z.object({ id: z.string(), name: z.string(), preferredRenderer: rendererSchema })),
});
export type LayerOutline = z.infer<typeof layerOutlineSchema>;

export const stackRecordSchema = z.object({
  id: z.string(),
  /** Absent while the stack is named after its one layer and scope. */
  name: z.string().optional(),
  parts: z.array(z.object({ layer: assetRefSchema, scopeId: z.string() })),
  /** Which files of an OpenClaw workspace hold the persona and the character. */
  contentBindings: jsonSchema.optional(),
  /** It came from a SillyClaw data folder, so importing that again leaves it alone. */
  imported: z.literal(true).optional(),
});
export type StackRecord = z.infer<typeof stackRecordSchema>;

/** The default has the key "". */
export const selectionSchema = z.object({ level: z.enum(["session", "agent", "default"]), key: z.string() });
export type Selection = z.infer<typeof selectionSchema>;

/** The id of the stack that each scope of a layer gets. */
export function scopeStackId(layerId: string, scopeId: string): string {
  return `${layerId}--${scopeId}`;
}
