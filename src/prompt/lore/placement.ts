import type { LorePosition } from "../../domain/lorebook.js";
import { cached } from "../caches.js";
import type { Derived, Lineage } from "../lineage.js";
import { type Injection, joinEntries, type Piece } from "../piece.js";
import { type Chains, withoutPlaceholders } from "../regex/chain.js";
import type { Rewrite, Rewriter } from "../regex/rewriter.js";
import { seal, sealStart } from "../sealed-text.js";
import { byDescendingOrder, type Candidate } from "./catalogue.js";
import type { ActiveEntry } from "./scan.js";

export interface PlacedLore {
  /** Empty ones too, in ascending order; ties in reverse order of activation. */
  at(position: LorePosition): Piece[];
  readonly injections: readonly Injection[];
  readonly outlets: ReadonlyMap<string, Derived>;
}

interface Placed extends Rewrite, Pick<Candidate, "entry" | "literal"> {
  readonly depth: number | undefined;
  readonly sources: string[];
  readonly content: Derived;
  lineage: Lineage;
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
    .map(({ candidate: { entry, item, literal }, content }): Placed => {
      const depth = entry.position === "in-chat" ? (entry.depth ?? defaultDepth) : undefined;
      const whole = chains.for("lore", depth);
      const chain = literal ? withoutPlaceholders(whole) : whole;
      return {
        entry,
        literal,
        depth,
        sources: [item.id],
        content,
        text: content.text,
        lineage: content.lineage,
        chain,
      };
    });
  const [authored, fromWeb] = [entries.filter(({ literal }) => !literal), entries.filter(({ literal }) => literal)];
  await rewriter.apply(authored, "author");
  await rewriter.apply(fromWeb, "web");
  for (const placed of entries)
    if (placed.rewrites) placed.lineage = { input: placed.content, rewrites: placed.rewrites };
  for (const placed of fromWeb) placed.text = sealStart(seal(placed.text));
  const ascending = entries.reverse();
  const at = (position: LorePosition) => ascending.filter(({ entry }) => entry.position === position);

  const injections = new Map<string, Pick<Injection, "depth" | "role"> & { pieces: Piece[] }>();
  for (const piece of at("in-chat")) {
    const [depth, role] = [piece.depth ?? defaultDepth, piece.entry.role ?? "system"];
    cached(injections, `${depth} ${role}`, () => ({ depth, role, pieces: [] })).pieces.push(piece);
  }
  const outlets = new Map<string, Piece[]>();
  for (const placed of at("outlet").reverse()) {
    // An outlet could carry web text into a variable, and from there into a later build.
    if (placed.entry.outlet && !placed.literal) cached(outlets, placed.entry.outlet, () => []).push(placed);
  }
  return {
    at,
    injections: Array.from(injections.values(), ({ pieces, ...place }) => ({ ...place, ...joinEntries(pieces) })),
    outlets: new Map(Array.from(outlets, ([name, pieces]) => [name, joinEntries(pieces)])),
  };
}
