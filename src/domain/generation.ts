import { z } from "zod";
import type { Role } from "./message.js";

export const generationTypeSchema = z.enum(["normal", "regenerate", "swipe", "continue", "impersonate", "quiet"]);
export type GenerationType = z.infer<typeof generationTypeSchema>;

export const finishReasonSchema = z.enum(["stop", "length", "content_filter", "cancelled", "error"]);
export type FinishReason = z.infer<typeof finishReasonSchema>;

/** One message of a chat-completion request. */
export interface PromptMessage {
  readonly role: Role;
  readonly content: string;
  readonly name?: string;
}
