import { z } from "zod";
import { lorePositionSchema } from "./lorebook.js";
import { roleSchema } from "./message.js";

/** From the least strict to the strictest. */
export const safeSearchLevels = ["off", "moderate", "strict"] as const;
export type SafeSearch = (typeof safeSearchLevels)[number];

export const timeRanges = ["day", "week", "month", "year"] as const;
export type TimeRange = (typeof timeRanges)[number];

/** A note that the pre-request agent keeps for one chat. */
export const searchEntrySchema = z.object({
  entryId: z.string(),
  /** Its uid in the chat's web book. */
  uid: z.number(),
  title: z.string(),
  keywords: z.array(z.string()),
  content: z.string(),
  alwaysInject: z.boolean(),
  /** URLs that a search or a visit really gave. */
  sources: z.array(z.string()),
});
export type SearchEntry = z.infer<typeof searchEntrySchema>;

/** Where a chat's entries go in its prompts. */
export const placementSchema = z.object({
  position: lorePositionSchema,
  depth: z.number(),
  role: roleSchema,
  order: z.number(),
});
export type Placement = z.infer<typeof placementSchema>;

/** Why a generation could not reuse a snapshot. */
export const searchReasonSchema = z.enum(["new_turn", "no_user_message", "not_searched", "history_changed"]);
export type SearchReason = z.infer<typeof searchReasonSchema>;

/** One search or visit of the agent, without the text that it brought. */
export const searchCallSchema = z.object({
  tool: z.enum(["search", "visit"]),
  /** The query or the URL. */
  target: z.string(),
  error: z.string().optional(),
});
export type SearchCall = z.infer<typeof searchCallSchema>;
