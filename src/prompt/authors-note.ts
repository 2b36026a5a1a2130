import type { PlacedLore } from "./lore/placement.js";
import { joinPieces, type Piece } from "./piece.js";
import type { Scene } from "./scene.js";
import { admit } from "./sealed-text.js";

/** The note with the speaker's own, as working text. Undefined when it is not due. */
export function dueNote({ settings: { note }, history, speaker }: Scene): string | undefined {
  const { interval } = note;
  const due = interval === 1 || (interval > 0 && history.userCount > 0 && history.userCount % interval === 0);
  if (!due) return undefined;
  const text = note.text ?? note.defaultText;
  const own = note.characters.find(({ fileName }) => fileName === speaker?.fileName);
  if (!own) return admit(text);
  return admit({ replace: own.text, before: `${own.text}\n${text}`, after: `${text}\n${own.text}` }[own.mode]);
}

/** Puts lore around the note, and the persona around that. When the note is not due, they are lost with it. */
export function wrapNote(
  note: string | undefined,
  lore: PlacedLore,
  persona: Piece,
  { persona: { position } }: Scene,
): Piece {
  if (note === undefined) return { sources: [], text: "" };
  const own = { sources: ["authorsNote"], text: note };
  const { sources, text } = joinPieces([joinPieces(lore.at("note-top")), own, joinPieces(lore.at("note-bottom"))]);
  const wrapped = { sources, text: text.slice(text.startsWith("\n") ? 1 : 0, text.endsWith("\n") ? -1 : undefined) };
  if (persona.text && position === "note-top") return joinPieces([persona, wrapped]);
  if (persona.text && position === "note-bottom") return joinPieces([wrapped, persona]);
  return wrapped;
}
