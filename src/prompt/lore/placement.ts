import type { LorePosition } from "../../domain/lorebook.js";
import { cached } from "../caches.js";
import { type Injection, joinPieces, type Piece } from "../piece.js";
import { type Chains, withoutPlaceholders } from "../regex/chain.js";
import type { Rewriter } from "../regex/rewriter.js";
import { seal, sealStart } from "../sealed-text.js";
import { byDescendingOrder } from "./catalogue.js";
import type { ActiveEntry } from "./scan.js";

export interface PlacedLore {
  /** In ascending order; ties in reverse order of activation. */
  at(position: LorePosition): Piece[];
  readonly injections: readonly Injection[];
  readonly outlets: ReadonlyMap<string, string>;
}

const defaultDepth = 4;

/** Runs the prompt's regex scripts over the active entries, and sorts them by where they go. */
export async function placeLore(
  active: readonly ActiveEntry[],
  chains: Chains,
  rewriter: Rewriter,
): Promise<PlacedLore> {
  const entries = active
    .toSorted((a, b) => byDescendingOrder(a.candidate, b.candidate))
    .map(({ candidate: { entry, item, literal }, text }) => {
      const depth = entry.position === "in-chat" ? (entry.depth ?? defaultDepth) : undefined;
      const chain = chains.for("lore", depth);
      return { entry, literal, depth, sources: [item.id], text, chain: literal ? withoutPlaceholders(chain) : chain };
    });
  await rewriter.apply(
    entries.filter(({ literal }) => !literal),
    "author",
  );
  const fromWeb = entries.filter(({ literal }) => literal);
  await rewriter.apply(fromWeb, "web");
  for (const piece of fromWeb) piece.text = sealStart(seal(piece.text));
  const ascending = entries.filter(({ text }) => text).reverse();
  const at = (position: LorePosition) => ascending.filter(({ entry }) => entry.position === position);

  const injections = new Map<string, Pick<Injection, "depth" | "role"> & { pieces: Piece[] }>();
  for (const piece of at("in-chat")) {
    const [depth, role] = [piece.depth ?? defaultDepth, piece.entry.role ?? "system"];
    cached(injections, `${depth} ${role}`, () => ({ depth, role, pieces: [] })).pieces.push(piece);
  }
  const outlets = new Map<string, string>();
  // An outlet could carry web text into a variable, and from there into a later build.
  for (const { entry, text } of at("outlet")
    .filter(({ literal }) => !literal)
    .reverse()) {
    const earlier = outlets.get(entry.outlet ?? "");
    if (entry.outlet) outlets.set(entry.outlet, earlier === undefined ? text : `${earlier}\n${text}`);
  }
  return {
    at,
    injections: Array.from(injections.values(), ({ pieces, ...place }) => ({ ...place, ...joinPieces(pieces) })),
    outlets,
  };
}
