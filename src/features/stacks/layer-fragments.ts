import type { Draft } from "immer";
import { z } from "zod";
import { LorelogError } from "../../domain/errors.js";
import { generationTypeSchema } from "../../domain/generation.js";
import { importLimits } from "../../domain/import-limits.js";
import { roleSchema } from "../../domain/message.js";
import type { PresetPrompt } from "../../domain/preset.js";
import { mapInSlices } from "../../domain/sliced-lists.js";
import type { Access } from "../../engine/access.js";
import { idSchema, parseArgument, textSchema } from "../../engine/arguments.js";
import type { Insertion } from "./compiler/layer.js";
import { maxDepth } from "./compiler/planner.js";
import {
  editLayer,
  findFragment,
  findScope,
  type LayerEdit,
  neighbourSchema,
  type OpenLayer,
  readLayer,
} from "./layer-access.js";
import { type FragmentSummary, fragmentSummary, referencesIn } from "./layer-reports.js";
import { ScopeDraft } from "./layer-scopes.js";

const depthRule = `expected a whole number from 0 (behind the last message) to ${maxDepth}`;
export const insertionSchema = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("relative") }),
  z.strictObject({
    kind: z.literal("absolute"),
    depth: z.int(depthRule).min(0, depthRule).max(maxDepth, depthRule),
    order: z.int(),
  }),
]);

export const newFragmentSchema = neighbourSchema.extend({
  id: idSchema,
  text: textSchema,
  name: idSchema.optional(),
  role: roleSchema.default("system"),
  insertion: insertionSchema.default({ kind: "relative" }),
  /** The generation types that it is sent for; all by default. */
  triggers: z.array(generationTypeSchema).default([]),
  /** The scope that lists it; every scope by default. */
  scope: idSchema.optional(),
});
export type NewFragment = z.input<typeof newFragmentSchema>;

export type FragmentEdit = LayerEdit & { fragment: FragmentSummary };

/** A layer's prompts and markers. */
export class LayerFragments {
  readonly #access: Access;

  constructor(access: Access) {
    this.#access = access;
  }

  list(layer: string): Promise<FragmentSummary[]> {
    return readLayer(this.#access, layer, (open) => {
      const references = referencesIn(open);
      return mapInSlices(open.fragments, (fragment) => fragmentSummary(open, fragment, references));
    });
  }

  show(layer: string, fragment: string): Promise<FragmentSummary & { contentTemplate: string }> {
    return readLayer(this.#access, layer, (open) => {
      const found = findFragment(open, fragment);
      return { ...fragmentSummary(open, found), contentTemplate: found.text };
    });
  }

  setContent(layer: string, fragment: string, text: string): Promise<FragmentEdit> {
    return this.#edit("set the text of", layer, fragment, (prompt) => {
      prompt.text = parseArgument(textSchema, text, "text");
    });
  }

  setInsertion(layer: string, fragment: string, insertion: Insertion): Promise<FragmentEdit> {
    return this.#edit("set the insertion of", layer, fragment, (prompt) =>
      insert(prompt, parseArgument(insertionSchema, insertion, "insertion")),
    );
  }

  /** It goes at the end of each scope, unless a neighbour is named. */
  add(layer: string, fragment: NewFragment): Promise<FragmentEdit> {
    return editLayer(this.#access, layer, (draft, open) => {
      const {
        id,
        name = id,
        text,
        role,
        triggers,
        insertion,
        scope,
        ...place
      } = parseArgument(newFragmentSchema, fragment, "fragment");
      if (open.fragments.some((other) => other.id === id)) {
        throw new LorelogError(
          "id_conflict",
          `The layer has a fragment "${id}" already. Choose another id, or set its content.`,
        );
      }
      if (open.fragments.length >= importLimits.prompts) {
        throw new LorelogError(
          "limit_exceeded",
          `A layer may have ${importLimits.prompts} fragments. Remove some first.`,
        );
      }
      const prompt = {
        id,
        name,
        role,
        text,
        marker: false,
        builtIn: false,
        inChat: false,
        order: 100,
        triggers,
        forbidOverrides: false,
      };
      insert(prompt, insertion);
      draft.prompts.push(prompt);
      // An order may already name this id, for a prompt that was missing; that entry must not come alive.
      for (const other of open.scopes) new ScopeDraft(draft, open, other).remove(id);
      const scopes = scope === undefined ? open.scopes : [findScope(open, scope)];
      for (const listing of scopes) new ScopeDraft(draft, open, listing).add(id, place);
      return { summary: `add "${id}"`, report: (after) => reportOn(after, id) };
    });
  }

  /** From the layer and all its scopes. It reports the fragment as it was. */
  remove(layer: string, fragment: string): Promise<FragmentEdit> {
    return editLayer(this.#access, layer, (draft, open) => {
      const { id } = findFragment(open, fragment);
      draft.prompts = open.preset.prompts.filter((prompt) => prompt.id !== id);
      for (const scope of open.scopes) new ScopeDraft(draft, open, scope).remove(id);
      return { summary: `remove "${id}"`, report: () => reportOn(open, id) };
    });
  }

  #edit(
    verb: string,
    layer: string,
    fragment: string,
    change: (prompt: Draft<PresetPrompt>) => void,
  ): Promise<FragmentEdit> {
    return editLayer(this.#access, layer, (draft, open) => {
      const { id, index } = findFragment(open, fragment);
      change(draft.prompts[index] as Draft<PresetPrompt>);
      return { summary: `${verb} "${id}"`, report: (after) => reportOn(after, id) };
    });
  }
}

function reportOn(layer: OpenLayer, id: string): { fragment: FragmentSummary } {
  return { fragment: fragmentSummary(layer, findFragment(layer, id)) };
}

function insert(prompt: Draft<PresetPrompt>, insertion: Insertion): void {
  prompt.inChat = insertion.kind === "absolute";
  if (insertion.kind === "relative") return;
  prompt.depth = insertion.depth;
  prompt.order = insertion.order;
  // SillyTavern does not send a prompt at a depth that has no role.
  prompt.role ??= "system";
}
