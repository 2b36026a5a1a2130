import { z } from "zod";
import { foreignSchema } from "./json.js";

export const regexScriptSchema = z.object({
  id: z.string(),
  name: z.string(),
  enabled: z.boolean(),
  /** `/pattern/flags`, or a bare pattern. */
  find: z.string(),
  replacement: z.string(),
  /** Removed from each captured group before it is inserted. */
  trim: z.array(z.string()),
  targets: z.array(z.enum(["user-input", "ai-output", "slash-command", "lore", "reasoning"])),
  /** `stored` rewrites a text once, as it is saved; `display` is for front ends and never runs here. */
  stage: z.enum(["prompt", "stored", "display", "prompt-and-display"]),
  /** How placeholders in `find` are treated. */
  findPlaceholders: z.enum(["ignored", "raw", "escaped"]),
  minDepth: z.number().optional(),
  maxDepth: z.number().optional(),
  foreign: foreignSchema,
});
export type RegexScript = z.infer<typeof regexScriptSchema>;
