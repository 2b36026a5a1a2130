import { z } from "zod";
import { patchSchema } from "./stored-write.js";

/** One change to a preset, card or lorebook. */
export const assetEditSchema = z.object({
  /** What was done, without the text itself. */
  summary: z.string(),
  /** Who proposed or made it. */
  by: z.string().optional(),
  /** The id of the proposal that it carries out. */
  proposal: z.string().optional(),
  /** The uid of the one lore entry that it adds, changes or removes. */
  uid: z.number().optional(),
  /** The version of the change that this one takes back. */
  undoes: z.number().optional(),
  patches: z.array(patchSchema),
});
export type AssetEdit = z.infer<typeof assetEditSchema>;
