import { dueNote, wrapNote } from "./authors-note.js";
import { type CardFields, withoutReturns } from "./card-fields.js";
import { exampleBlocks } from "./examples.js";
import type { PlacedLore } from "./lore/placement.js";
import { type Injection, joinPieces, type Piece, type PlacedPrompt } from "./piece.js";
import type { Slot, TextMarker } from "./plan.js";
import { admit } from "./sealed-text.js";
import type { Workspace } from "./workspace.js";

/** Everything but the history: expanded and in order, but not yet budgeted. */
export interface Draft {
  readonly prompts: readonly PlacedPrompt[];
  readonly injections: readonly Injection[];
  /** Each may hold several blocks. */
  readonly examples: readonly Piece[];
  /** The impersonation or quiet prompt. */
  readonly instruction: string;
  readonly groupNudge: string;
}

export interface Ingredients {
  readonly card: CardFields;
  readonly depthPrompts: readonly Injection[];
  readonly lore: PlacedLore;
  readonly quietPrompt: string;
}

function cardPiece({ scene }: Workspace, field: string, text: string): Piece {
  return { sources: [`${scene.speaker?.name ?? ""}.${field}`], text };
}

function examplePieces(workspace: Workspace, { card, lore }: Ingredients): Piece[] {
  const again = ({ sources, text }: Piece) => ({
    sources,
    text: withoutReturns(workspace.expand(text, { withoutCard: true })),
  });
  const before = lore.at("before-examples").map(again).reverse();
  const after = lore.at("after-examples").map(again);
  const all = [...before, cardPiece(workspace, "examples", card.get("examples")), ...after];
  return workspace.scene.settings.examples === "stripped"
    ? []
    : all.filter(({ text }) => exampleBlocks(text).length > 0);
}

function markerPieces(
  workspace: Workspace,
  { card, lore }: Ingredients,
): Record<Exclude<TextMarker, "persona">, Piece> {
  const { loreFormat, scenarioFormat, personalityFormat } = workspace.scene.plan.texts;
  const formatted = (field: "scenario" | "personality", format: string) =>
    cardPiece(workspace, field, card.get(field) && format ? workspace.expand(admit(format)) : card.get(field));
  const loreAt = (position: "before-character" | "after-character") => {
    const { sources, text } = joinPieces(lore.at(position));
    return { sources, text: text && loreFormat.trim() ? admit(loreFormat).replaceAll("{0}", () => text) : text };
  };
  const scenario = formatted("scenario", scenarioFormat);
  const personality = formatted("personality", personalityFormat);
  const description = cardPiece(workspace, "description", card.get("description"));
  return {
    loreBefore: loreAt("before-character"),
    loreAfter: loreAt("after-character"),
    description,
    personality,
    scenario,
  };
}

function withOverride(workspace: Workspace, card: CardFields, slot: Slot, own: Piece): Piece {
  const override = slot.override && card.get(slot.override);
  if (!slot.override || !override) return own;
  const piece = cardPiece(workspace, slot.override, override);
  const remaining = [own.text];
  const text = workspace.expand(override, { locals: new Map([["original", () => remaining.pop() ?? ""]]) });
  return { sources: remaining.length === 0 ? [...own.sources, ...piece.sources] : piece.sources, text };
}

/** Next to a main prompt that is in the chat, the note takes its role too. */
function withNote({ scene }: Workspace, main: PlacedPrompt, note: Piece): PlacedPrompt[] {
  const { position, role } = scene.settings.note;
  if (position === "in-chat" || !note.text) return [main];
  const placed = { ...note, place: main.place, role: main.place === "relative" ? role : main.role };
  return position === "before-main" ? [placed, main] : [main, placed];
}

/** Placeholders have side effects, so the order of the expansions here is part of the behaviour. */
export function draftPrompts(workspace: Workspace, ingredients: Ingredients): Draft {
  const { scene, type } = workspace;
  const { card, depthPrompts, lore, quietPrompt } = ingredients;
  const { texts } = scene.plan;
  const again = ({ sources, text }: Piece) => ({ sources, text: workspace.expand(text) });

  const persona = { sources: ["persona"], text: workspace.guard(scene.persona.description) };
  const note = wrapNote(dueNote(scene), lore, persona, scene);
  const examples = examplePieces(workspace, ingredients);
  const markers = markerPieces(workspace, ingredients);
  const nudge = workspace.expand(admit(texts.groupNudge));
  const impersonation = workspace.expand(admit(texts.impersonation));

  const listed = scene.plan.slots[type].map((slot) => ({ slot, sources: [slot.id], text: workspace.expandItem(slot) }));
  const filled = new Map<Slot["marker"], Piece>();
  for (const marker of ["loreBefore", "loreAfter", "description", "personality", "scenario"] as const) {
    filled.set(marker, again(markers[marker]));
  }
  const instructions = { impersonate: workspace.expand(impersonation), quiet: workspace.expand(quietPrompt) };
  const groupNudge = workspace.expand(nudge);
  const expandedNote = again(note);
  if (persona.text && scene.persona.position === "marker") filled.set("persona", again(persona));

  const overridden = new Map<Slot, Piece>();
  for (const field of ["systemPrompt", "postHistoryInstructions"]) {
    const own = listed.find(({ slot }) => slot.override === field);
    if (own) overridden.set(own.slot, withOverride(workspace, card, own.slot, own));
  }
  const prompts = listed.flatMap((own) => {
    const { role, place, marker, anchorsNote } = own.slot;
    const { sources, text } = overridden.get(own.slot) ?? filled.get(marker) ?? own;
    const prompt = { sources, text, role, place, marker };
    return anchorsNote ? withNote(workspace, prompt, expandedNote) : [prompt];
  });

  const inChat = (piece: Piece, { position, depth, role }: Pick<Injection, "depth" | "role"> & { position: string }) =>
    position === "in-chat" ? [{ ...piece, depth, role }] : [];
  return {
    prompts: prompts.filter(({ place }) => place !== "nowhere"),
    injections: [
      ...inChat(note, scene.settings.note),
      ...depthPrompts,
      ...inChat(persona, scene.persona),
      ...lore.injections,
    ],
    examples,
    instruction: type === "impersonate" || type === "quiet" ? instructions[type] : "",
    groupNudge: scene.group && type !== "impersonate" ? groupNudge : "",
  };
}

/** The pieces that are sent, in about the order of the prompt: the order in which their macros run. */
export function piecesOf({ prompts, injections, examples }: Draft): Piece[] {
  const withHistory = prompts.some(({ marker }) => marker === "history");
  return prompts.flatMap((prompt): readonly Piece[] => {
    if (prompt.marker === "examples") return examples;
    if (prompt.marker === "history") return injections;
    return prompt.place === "relative" || withHistory ? [prompt] : [];
  });
}
