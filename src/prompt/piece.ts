import type { Role } from "../domain/message.js";
import type { Slot } from "./plan.js";

/** A part of the prompt in working text, and the items that it came from. */
export interface Piece {
  readonly sources: readonly string[];
  readonly text: string;
}

/** One of a plan's prompts, with its text. */
export interface PlacedPrompt extends Piece {
  readonly role: Role;
  readonly place: Slot["place"];
  readonly marker?: Slot["marker"];
}

/** Text that goes into the chat and is no prompt of the plan: the note, a depth prompt, the persona or lore. */
export interface Injection extends Piece {
  readonly role: Role;
  readonly depth: number;
}

export function joinPieces(pieces: readonly Piece[]): Piece {
  return { sources: pieces.flatMap(({ sources }) => sources), text: pieces.map(({ text }) => text).join("\n") };
}
