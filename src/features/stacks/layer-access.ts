import { type Draft, Immer } from "immer";
import { z } from "zod";
import { LorelogError } from "../../domain/errors.js";
import type { LayerSource } from "../../domain/layer.js";
import type { Preset } from "../../domain/preset.js";
import { copyInSlices } from "../../domain/sliced-json.js";
import { mapInSlices } from "../../domain/sliced-lists.js";
import { pause } from "../../domain/time-slice.js";
import type { Access } from "../../engine/access.js";
import { parseArgument } from "../../engine/arguments.js";
import { faultOf } from "../../engine/import/broken-rules.js";
import { type Edited, editAsset } from "../../engine/library/asset-edits.js";
import { findAsset } from "../../engine/library/asset-lookup.js";
import type { OwnedListing } from "../../engine/library/listings.js";
import { type Candidate, lookUp, type Prefixes, prefixesFor } from "../../engine/lookup.js";
import { type Fragment, type Layer, loadLayer, strongestRenderer } from "./compiler/layer.js";
import { type StackBrief, StackLibrary } from "./stack-library.js";

/** Freezing would walk the whole layer in one step. */
const { produce } = new Immer({ autoFreeze: false });

export interface OpenLayer extends Layer {
  id: string;
  listing: OwnedListing;
  /** For references to its scopes, fragments and rules. */
  prefixes: Prefixes;
}

/** What every edit answers, beside the thing that it changed. */
export interface LayerEdit {
  ok: true;
  /** Every stack that uses the layer. */
  affectedStackIds: string[];
  /** Those whose `preferredRenderer` changed. */
  updatedStacks: StackBrief[];
}

export function findLayer(access: Access, reference: string, purpose: "read" | "change"): Promise<OwnedListing> {
  return findAsset(access, "preset", reference, purpose, "layer");
}

async function opened(listing: OwnedListing, preset: Preset, prefixes: Prefixes): Promise<OpenLayer> {
  const layer = await loadLayer(preset);
  // Reports cannot pause, and then find these known.
  await mapInSlices(preset.regexScripts, faultOf);
  await pause();
  return { ...layer, id: listing.id, listing, prefixes };
}

export function readLayer<T>(
  access: Access,
  reference: string,
  read: (layer: OpenLayer) => T | Promise<T>,
): Promise<T> {
  const { log, assets } = access.runtime;
  return access.runtime.call(async () => {
    const listing = await findLayer(access, reference, "read");
    const [head = 0] = await log.heads([listing.stream]);
    const preset = await assets.value("preset", listing.stream, head);
    return copyInSlices(await read(await opened(listing, preset, prefixesFor(access.runtime, "read"))));
  });
}

export interface Change<Report> {
  /** For the history, so without any text. */
  summary: string;
  report: (after: OpenLayer) => Report | Promise<Report>;
}

/** `change` works on a draft of the newest version, and runs again if another process gets in first. */
export function editLayer<Report extends object>(
  access: Access,
  reference: string,
  change: (draft: Draft<Preset>, layer: OpenLayer) => Change<Report>,
): Promise<LayerEdit & Report> {
  return access.runtime.call(async () => {
    const listing = await findLayer(access, reference, "change");
    const prefixes = prefixesFor(access.runtime, "change");
    let made!: Change<Report>;
    const edited = await editAsset(access, "preset", listing, async (preset) => {
      const open = await opened(listing, preset, prefixes);
      const value = produce(preset, (draft) => {
        made = change(draft, open);
      });
      await pause();
      return { value, summary: made.summary };
    });
    return editReport(access, listing, edited, await made.report(await opened(listing, edited.after, prefixes)));
  });
}

export async function editReport<Report extends object>(
  { runtime }: Access,
  listing: OwnedListing,
  { before, after }: Pick<Edited<"preset">, "before" | "after">,
  report: Report,
): Promise<LayerEdit & Report> {
  const [old, edited] = [await loadLayer(before), await loadLayer(after)];
  const library = await StackLibrary.reaching(runtime, listing.owner);
  const stacks = library.using(listing);
  const updatedStacks = stacks.flatMap(({ id, name, owner, row }) => {
    const rendererWith = (version: Layer) =>
      strongestRenderer(
        row.parts.flatMap(({ layer, scopeId }) => {
          const { scopes } = layer.stream === listing.stream ? version : library.layer(owner, layer);
          return scopes.find((scope) => scope.id === scopeId)?.preferredRenderer ?? [];
        }),
      );
    const preferredRenderer = rendererWith(edited);
    return preferredRenderer === rendererWith(old) ? [] : { id, name, preferredRenderer };
  });
  return { ok: true, ...(await copyInSlices(report)), affectedStackIds: stacks.map(({ id }) => id), updatedStacks };
}

export function findIn<T extends Candidate>(
  candidates: readonly T[],
  noun: string,
  reference: string,
  prefixes: Prefixes,
): T {
  parseArgument(z.string().min(1), reference, noun);
  const cure = `List the layer's ${noun}s to see their ids.`;
  return lookUp(candidates, { noun, reference, code: "asset_not_found", cure }, prefixes);
}

/** A grouped scope also answers to its number. */
export function findScope<T extends Candidate>(
  { scopes, prefixes }: { scopes: readonly T[]; prefixes: Prefixes },
  reference: string,
): T {
  return scopes.find(({ id }) => id === `character-${reference}`) ?? findIn(scopes, "scope", reference, prefixes);
}

export function findFragment({ fragments, prefixes }: OpenLayer, reference: string): Fragment {
  return findIn(
    [...new Map(fragments.map((fragment) => [fragment.id, fragment])).values()],
    "fragment",
    reference,
    prefixes,
  );
}

export const neighbourSchema = z.strictObject({ before: z.string().optional(), after: z.string().optional() });
/** One of the two. */
export type Neighbour = z.infer<typeof neighbourSchema>;

/** The index at which to insert; undefined when no neighbour is named. */
export function indexBeside(neighbour: Neighbour, indexOf: (reference: string) => number): number | undefined {
  const { before, after } = parseArgument(neighbourSchema, neighbour, "place");
  if (before !== undefined && after !== undefined) {
    throw new LorelogError("invalid_argument", 'Give either "before" or "after", not both.');
  }
  if (before !== undefined) return indexOf(before);
  return after === undefined ? undefined : indexOf(after) + 1;
}

export function moveBeside<T>(
  items: T[],
  from: number,
  neighbour: Neighbour,
  indexOf: (reference: string) => number,
): void {
  const to = indexBeside(neighbour, (reference) => {
    const index = indexOf(reference);
    if (index === from)
      throw new LorelogError("invalid_argument", `"${reference}" cannot move next to itself. Name another.`);
    return index;
  });
  if (to === undefined) throw new LorelogError("invalid_argument", 'Say where it goes: give "before" or "after".');
  items.splice(to > from ? to - 1 : to, 0, ...items.splice(from, 1));
}

/** The file that the layer was imported from; absent for one that was made here. */
export async function sourceOfLayer({ runtime }: Access, { listing }: OpenLayer): Promise<LayerSource | undefined> {
  const { source } = (await StackLibrary.ofOwner(runtime, listing.owner)).layer(listing.owner, listing);
  return source?.fileHashSha256 === undefined ? undefined : source;
}
