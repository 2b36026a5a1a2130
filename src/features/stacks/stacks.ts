import { z } from "zod";
import { sharedOwner } from "../../domain/asset.js";
import { LorelogError } from "../../domain/errors.js";
import { type GenerationType, generationTypeSchema } from "../../domain/generation.js";
import type { StackRecord } from "../../domain/layer.js";
import { randomId } from "../../domain/random-id.js";
import { copyInSlices } from "../../domain/sliced-json.js";
import { mapInSlices, sortByName } from "../../domain/sliced-lists.js";
import type { Access } from "../../engine/access.js";
import { idSchema, parseArgument } from "../../engine/arguments.js";
import { writeFile } from "../../engine/import/file-thread.js";
import { requireOwn } from "../../engine/library/asset-deletion.js";
import { refOf } from "../../engine/library/listings.js";
import { changeOwner } from "../../engine/library/owner-command.js";
import { LibrarySnapshot } from "../../engine/library/snapshot.js";
import { notFound, prefixesFor } from "../../engine/lookup.js";
import { Pacer } from "../../prompt/pacer.js";
import { TokenCounter } from "../../prompt/token-counter.js";
import { loadTokenizer } from "../../prompt/tokenizer.js";
import { compileAndStore, loadParts } from "./compilation.js";
import { flatten } from "./compiler/flatten.js";
import type { Part } from "./compiler/planner.js";
import { type PreviewRow, previewRows } from "./compiler/preview.js";
import { stepsOf } from "./compiler/stack-plan.js";
import { deleteStack } from "./deletion.js";
import { findScope } from "./layer-access.js";
import {
  type ActiveStack,
  activeStack,
  type SelectionState,
  type SelectionTarget,
  select,
  selectionState,
} from "./selections.js";
import { StackCache, survey } from "./stack-cache.js";
import { briefOf, type Stack, type StackBrief, StackLibrary, soughtStack } from "./stack-library.js";
import {
  diagnostics,
  inspection,
  type StackDetail,
  type StackDiagnostics,
  type StackInspection,
  type StackSummary,
  stackDetail,
  stackSummary,
} from "./stack-reports.js";

const mostParts = 256;
export const partsSchema = z
  .array(z.union([idSchema, z.strictObject({ layer: idSchema, scope: idSchema })]))
  .min(1)
  .max(mostParts);
/** Each is one scope of a layer, or a stack, whose layers are then copied in. */
export type StackParts = z.infer<typeof partsSchema>;

export const newStackSchema = z.strictObject({ name: idSchema, parts: partsSchema, id: idSchema.optional() });
export type NewStack = z.infer<typeof newStackSchema>;

export interface StackPreview {
  stack: StackBrief;
  type: GenerationType;
  rows: PreviewRow[];
  tokens: number;
}

/** The stacks that the caller can see. A reference is an id or a name, and to read also a unique start of a name. */
export class Stacks {
  readonly cache: StackCache;
  readonly #access: Access;

  constructor(access: Access) {
    this.#access = access;
    this.cache = new StackCache(access);
  }

  /** By name. It reads no layer and compiles nothing. */
  list(): Promise<StackSummary[]> {
    return this.#access.runtime.call(async () => {
      const { stacks } = await survey(this.#access);
      return sortByName(await mapInSlices(stacks, ({ stack, state }) => stackSummary(stack, state)));
    });
  }

  show(stack: string): Promise<StackDetail> {
    return this.#with(stack, stackDetail);
  }

  /** Where each entry goes, without its text. */
  inspect(stack: string): Promise<StackInspection> {
    return this.#read(stack, async (found) => inspection(found, await compileAndStore(this.#access.runtime, found)));
  }

  diagnostics(stack: string): Promise<StackDiagnostics> {
    return this.#read(stack, async (found) => diagnostics(found, await compileAndStore(this.#access.runtime, found)));
  }

  /** The request in order, before any chat fills it. */
  preview(stack: string, options: { type?: GenerationType } = {}): Promise<StackPreview> {
    return this.#read(stack, async (found) => {
      const type = parseArgument(generationTypeSchema.default("normal"), options.type, "type");
      const { artifact, parts } = await compileAndStore(this.#access.runtime, found);
      const counter = TokenCounter.of(await loadTokenizer());
      const count = (text: string) => counter.upTo(text, Number.POSITIVE_INFINITY, new Pacer());
      const rows = await previewRows(type, await stepsOf(artifact, parts), count);
      return { stack: briefOf(found), type, rows, tokens: rows.reduce((sum, { tokens }) => sum + tokens, 0) };
    });
  }

  /** As one preset that SillyTavern opens. */
  export(stack: string): Promise<string> {
    return this.#read(stack, async (found) => {
      const { parts } = await loadParts(this.#access.runtime, found);
      return writeFile("preset", await flatten(found.name, parts as [Part, ...Part[]]));
    });
  }

  /** The administrator's stacks are shared. */
  create(stack: NewStack): Promise<StackDetail> {
    const { runtime, owner = sharedOwner } = this.#access;
    return runtime.call(() => {
      const { id = randomId(), name, parts } = parseArgument(newStackSchema, stack, "stack");
      return this.#save(owner, id, async (library, before) => {
        if (before) throw new LorelogError("id_conflict", `There is a stack "${id}" already. Choose another id.`);
        return { id, name, parts: await resolveParts(library, parts) };
      });
    });
  }

  /** Replaces the stack's layers. Its chats use the new ones from their next prompt on. */
  compose(stack: string, parts: StackParts): Promise<StackDetail> {
    return this.#change(stack, async (library, { name }) => ({
      name,
      parts: await resolveParts(library, parseArgument(partsSchema, parts, "parts")),
    }));
  }

  rename(stack: string, name: string): Promise<StackDetail> {
    return this.#change(stack, () => ({ name: parseArgument(idSchema, name, "name") }));
  }

  /** Refused while a chat is bound to it or it is selected. Its layers stay. */
  delete(stack: string): Promise<StackBrief> {
    return this.#with(
      stack,
      async (found) => {
        await deleteStack(this.#access, found);
        return briefOf(found);
      },
      "change",
    );
  }

  /** Selects it for a session or an agent, or with neither as the default. */
  use(stack: string, target: SelectionTarget = {}): Promise<{ ok: true; state: SelectionState }> {
    return this.#access.runtime.call(() => select(this.#access, parseArgument(idSchema, stack, "stack"), target));
  }

  clear(target: SelectionTarget = {}): Promise<{ ok: true; state: SelectionState }> {
    return this.#access.runtime.call(() => select(this.#access, null, target));
  }

  /** The caller's own selections. */
  state(): Promise<SelectionState> {
    return this.#access.runtime.call(() => selectionState(this.#access));
  }

  /** The session's stack, else the agent's, else the default. */
  active(target: SelectionTarget = {}): Promise<ActiveStack> {
    return this.#access.runtime.call(() => activeStack(this.#access, target));
  }

  #with<T>(reference: string, work: (stack: Stack) => T | Promise<T>, purpose: "read" | "change" = "read"): Promise<T> {
    const { runtime } = this.#access;
    return runtime.call(async () => {
      const stacks = await StackLibrary.toFind(this.#access, reference);
      return copyInSlices(await work(stacks.find(reference, prefixesFor(runtime, purpose))));
    });
  }

  /** For work that reads the stack's layers. */
  #read<T>(reference: string, work: (stack: Stack) => Promise<T>): Promise<T> {
    const { runtime, owner } = this.#access;
    return this.#with(reference, async (found) => {
      const library = owner === undefined ? undefined : await LibrarySnapshot.open(runtime, owner);
      for (const { layer } of found.row.parts) await library?.admit("preset", layer);
      return work(found);
    });
  }

  #change(
    reference: string,
    changes: (library: LibrarySnapshot, before: Stack) => Partial<StackRecord> | Promise<Partial<StackRecord>>,
  ): Promise<StackDetail> {
    return this.#with(
      reference,
      (found) => {
        requireOwn(this.#access, "stack", found);
        return this.#save(found.owner, found.id, async (library, before) => {
          if (!before) throw notFound(soughtStack(reference), []);
          const { id, name, parts, contentBindings } = before.row;
          return { id, name, parts, contentBindings, ...(await changes(library, before)) };
        });
      },
      "change",
    );
  }

  async #save(
    owner: string,
    id: string,
    decide: (library: LibrarySnapshot, before: Stack | undefined) => Promise<StackRecord>,
  ): Promise<StackDetail> {
    const { runtime } = this.#access;
    await changeOwner(runtime, owner, async (library) => [
      { type: "stack.saved", data: await decide(library, (await StackLibrary.of(library)).withId(owner, id)) },
    ]);
    return structuredClone(stackDetail((await StackLibrary.ofOwner(runtime, owner)).find(id, "none")));
  }
}

async function resolveParts(library: LibrarySnapshot, given: StackParts): Promise<StackRecord["parts"]> {
  const stacks = await StackLibrary.of(library);
  const parts: StackRecord["parts"] = [];
  for (const part of given) {
    if (typeof part === "string") parts.push(...stacks.find(part, library.prefixes).row.parts);
    else {
      const listing = await library.find("preset", part.layer, "layer");
      parts.push({
        layer: refOf(listing),
        scopeId: findScope({ ...stacks.layer(listing.owner, listing), prefixes: library.prefixes }, part.scope).id,
      });
    }
    if (parts.length > mostParts)
      throw new LorelogError("limit_exceeded", `A stack may have ${mostParts} layers. Leave some out.`);
  }
  return parts;
}
