import { type AssetRef, sharedOwner } from "../../domain/asset.js";
import { LorelogError } from "../../domain/errors.js";
import type { Renderer, Selection } from "../../domain/layer.js";
import type { Access } from "../../engine/access.js";
import { idSchema, parseArgument } from "../../engine/arguments.js";
import { LibrarySnapshot } from "../../engine/library/snapshot.js";
import { lookUp, notFound, type Prefixes, type Sought } from "../../engine/lookup.js";
import type { Runtime } from "../../engine/runtime.js";
import { yieldToEventLoop } from "../../engine/time-slice.js";
import { eachHead } from "../../events/log.js";
import type { Stream } from "../../events/stream.js";
import {
  type LayerRow,
  layerTable,
  type StackRow,
  selectionTable,
  stackIdTable,
  stackTable,
} from "../../projections/stack-cache.js";
import type { View } from "../../projections/view.js";
import { artifactKey } from "./compiler/artifact.js";
import { strongestRenderer } from "./compiler/layer.js";

/** A stack, with what the outlines of its layers tell of it. */
export interface Stack {
  id: string;
  name: string;
  owner: string;
  ref: AssetRef;
  row: StackRow;
  preferredRenderer: Renderer;
  /** The key that its artifact must have. */
  key: string;
  updatedAt: number;
}

export interface StackBrief {
  id: string;
  name: string;
  preferredRenderer: Renderer;
}

export function briefOf({ id, name, preferredRenderer }: Stack): StackBrief {
  return { id, name, preferredRenderer };
}

interface Contents {
  stacks: Stack[];
  selections: (Selection & { owner: string; stack: AssetRef })[];
}

interface Library {
  stream: Stream;
  view: View;
  contents?: Contents;
}

function selectionsIn({ stream, view }: Library): Contents["selections"] {
  return (view.get(selectionTable) ?? []).map((selection) => ({ ...selection, owner: stream.owner }));
}

/** The stacks, selections and layer outlines of some owners, at one moment. Nothing here reads a layer. */
export class StackLibrary {
  readonly #libraries = new Map<string, Library>();
  readonly #byOwner = new Map<string, Library>();
  /** Whose stacks come first when a reference fits several. The administrator's are the shared ones. */
  readonly #own: string;

  /** At the versions of the library. */
  static async of(library: LibrarySnapshot): Promise<StackLibrary> {
    const libraries = library.libraries.map(async (one) => ({ ...one, view: await library.view("stacks", one) }));
    return new StackLibrary(await Promise.all(libraries), library.libraries[0]?.stream.owner);
  }

  static async ofOwner(runtime: Runtime, owner: string): Promise<StackLibrary> {
    return StackLibrary.of(await LibrarySnapshot.open(runtime, owner));
  }

  static async visibleTo({ runtime, owner }: Access): Promise<StackLibrary> {
    if (owner !== undefined) return StackLibrary.ofOwner(runtime, owner);
    const all = new StackLibrary([]);
    // The shared library comes first, so each owner's stacks find their layers.
    for await (const { stream, version } of eachHead(runtime.log, { kind: "owner" })) {
      await yieldToEventLoop(runtime);
      all.#contents(all.#add({ stream, view: await runtime.views.stacks.at(stream.id, version) }));
    }
    return all;
  }

  /** One in which `find` gives what it would in `visibleTo`. For a shared stack's id or name, it reads no other owner. */
  static async toFind(access: Access, reference: string): Promise<StackLibrary> {
    const own = await StackLibrary.ofOwner(access.runtime, access.owner ?? sharedOwner);
    if (access.owner !== undefined || own.withId(sharedOwner, reference)) return own;
    return own.list().filter(({ name }) => name === reference).length === 1 ? own : StackLibrary.visibleTo(access);
  }

  /** Of everyone who can use this owner's things. */
  static reaching(runtime: Runtime, owner: string): Promise<StackLibrary> {
    return StackLibrary.visibleTo({ runtime, owner: owner === sharedOwner ? undefined : owner });
  }

  private constructor(libraries: Library[], own = sharedOwner) {
    for (const library of libraries) this.#add(library);
    this.#own = own;
  }

  #add(library: Library): Library {
    this.#libraries.set(library.stream.id, library);
    this.#byOwner.set(library.stream.owner, library);
    return library;
  }

  /** Worked out once. For a library of every owner that happens while it is read, where it can pause. */
  #contents(library: Library): Contents {
    const { view } = library;
    library.contents ??= {
      stacks: (view.get(stackIdTable) ?? []).map((id) => this.#stack(library, view.require(stackTable, id))),
      selections: selectionsIn(library),
    };
    return library.contents;
  }

  get streams(): Stream[] {
    return [...this.#libraries.values()].map(({ stream }) => stream);
  }

  list(): Stack[] {
    return [...this.#libraries.values()].flatMap((library) => this.#contents(library).stacks);
  }

  using(layer: AssetRef): Stack[] {
    return this.list().filter(({ row }) => row.parts.some((part) => part.layer.stream === layer.stream));
  }

  /** By id, by name, or by a start that `prefixes` allows. */
  find(reference: string, prefixes: Prefixes): Stack {
    parseArgument(idSchema, reference, "stack");
    const exact = this.withId(this.#own, reference) ?? this.withId(sharedOwner, reference);
    if (exact) return exact;
    // The id of a deleted stack does not pass to another that has it for a name.
    if (prefixes === "none" && this.#byOwner.get(this.#own)?.view.get(stackTable, reference))
      throw notFound(soughtStack(reference), []);
    const all = this.list();
    const [named, another] = all.filter(({ owner, name }) => owner === this.#own && name === reference);
    return named && !another ? named : lookUp(all, soughtStack(reference), prefixes);
  }

  withId(owner: string, id: string): Stack | undefined {
    const library = this.#byOwner.get(owner);
    const row = library?.view.get(stackTable, id);
    return library && row && !row.deleted ? this.#stack(library, row) : undefined;
  }

  /** What a chat or a selection points at, even if it was deleted since. */
  row({ id, stream }: AssetRef): StackRow {
    const row = this.#libraries.get(stream)?.view.get(stackTable, id);
    if (row) return row;
    throw notFound(soughtStack(id), []);
  }

  get(ref: AssetRef): Stack {
    return this.#stack(this.#libraries.get(ref.stream) as Library, this.row(ref));
  }

  /** A layer that this owner can see. */
  layer(owner: string, layer: AssetRef): LayerRow {
    return this.#layer(this.#byOwner.get(owner), layer);
  }

  selections(owner?: string): Contents["selections"] {
    const libraries = owner === undefined ? [...this.#libraries.values()] : [this.#byOwner.get(owner)];
    return libraries.flatMap((library) => (library ? (library.contents?.selections ?? selectionsIn(library)) : []));
  }

  #layer(library: Library | undefined, { id, stream }: AssetRef): LayerRow {
    const row = library?.view.get(layerTable, stream) ?? this.#byOwner.get(sharedOwner)?.view.get(layerTable, stream);
    if (row) return row;
    throw new LorelogError("asset_not_found", `The layer "${id}" is not in this log. Import it again.`);
  }

  #stack(library: Library, row: StackRow): Stack {
    const parts = row.parts.map(({ layer: ref, scopeId }) => {
      const layer = this.#layer(library, ref);
      return { layer, layerHash: layer.hash, scopeId, scope: layer.scopes.find(({ id }) => id === scopeId) };
    });
    const [first] = parts;
    return {
      id: row.id,
      name: row.name ?? `${first?.layer.name} (${first?.scope?.name ?? first?.scopeId})`,
      owner: library.stream.owner,
      ref: { id: row.id, stream: library.stream.id },
      row,
      preferredRenderer: strongestRenderer(parts.flatMap(({ scope }) => scope?.preferredRenderer ?? [])),
      key: artifactKey(row.id, parts),
      updatedAt: Math.max(row.updatedAt, ...parts.map(({ layer }) => layer.updatedAt)),
    };
  }
}

export function soughtStack(reference: string): Sought {
  return {
    noun: "stack",
    reference,
    code: "asset_not_found",
    cure: "Import a preset, or list the stacks to see their ids.",
  };
}
