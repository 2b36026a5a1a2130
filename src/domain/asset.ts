import { z } from "zod";
import type { Card } from "./card.js";
import type { Lorebook } from "./lorebook.js";
import type { Preset } from "./preset.js";

export interface Assets {
  preset: Preset;
  card: Card;
  lorebook: Lorebook;
}

export const assetKindSchema = z.enum(["preset", "card", "lorebook"]);
export type AssetKind = z.infer<typeof assetKindSchema>;

/** The owner of what all may read and only an administrator may write. No real owner can have this name. */
export const sharedOwner = "";

/** Who owns a chat for which no owner is named. */
export const defaultOwner = "default";

/** Points at an asset's stream; `id` is for people who read the log. */
export const assetRefSchema = z.object({ id: z.string(), stream: z.string() });
export type AssetRef = z.infer<typeof assetRefSchema>;
