import { z } from "zod";
import { roleSchema } from "./message.js";

/** Who the player is in the story. */
export const personaSchema = z.strictObject({
  name: z.string().min(1),
  description: z.string().default(""),
  position: z.enum(["marker", "note-top", "note-bottom", "in-chat", "none"]).default("marker"),
  depth: z.int().min(0).default(2),
  role: roleSchema.default("system"),
  /** The id or name of the persona's lorebook. */
  book: z.string().optional(),
});
export type Persona = z.infer<typeof personaSchema>;
export type PersonaInput = z.input<typeof personaSchema>;
