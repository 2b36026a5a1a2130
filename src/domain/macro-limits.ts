import { z } from "zod";

export const macroLimitsSchema = z.strictObject({
  /** For all the macros of one phase, and for one batch of regexes. */
  phaseMs: z.int().positive().default(250),
  heapMb: z.int().min(8).default(64),
  outputBytes: z.int().positive().default(1_048_576),
  /** For one chat's store, as JSON. */
  storeBytes: z.int().positive().default(1_048_576),
  logLines: z.int().min(0).default(100),
});
export type MacroLimits = z.infer<typeof macroLimitsSchema>;
