import { type AssetKind, type AssetRef, type Assets, sharedOwner } from "../../domain/asset.js";
import type { LayerSource } from "../../domain/layer.js";
import type { Persona } from "../../domain/persona.js";
import type { Preset } from "../../domain/preset.js";
import type { RegexScript } from "../../domain/regex-script.js";
import type { StoredWrite } from "../../domain/stored-write.js";
import { pause } from "../../domain/time-slice.js";
import type { Sharing } from "../../domain/visibility.js";
import type { NewEvent } from "../../events/catalogue.js";
import {
  globalRegexTable,
  type Listing,
  listingOf,
  listingsNamed,
  type PersonaRow,
} from "../../projections/library.js";
import type { Table } from "../../projections/projection.js";
import { store } from "../../projections/store.js";
import type { StoreValues } from "../../projections/store-values.js";
import { StreamEvents } from "../../projections/stream-events.js";
import type { View } from "../../projections/view.js";
import { Fold } from "../../projections/view.js";
import type { ViewName } from "../../projections/views.js";
import type { Plan } from "../../prompt/index.js";
import { lookUp, notFound, type Prefixes, prefixesFor } from "../lookup.js";
import { findOwnerStream, type ReadModel } from "../read-model.js";
import { listLibrary, type OwnedListing, type OwnerLibrary, ownedListing, refOf, soughtAsset } from "./listings.js";
import { isRef, type Right, refusal, rightOf, sharingOf } from "./rights.js";

/** A chat may be bound to a stack in place of a preset. This is all that the core knows of stacks. */
export interface StackSource {
  find(library: LibrarySnapshot, reference: string): Promise<AssetRef>;
  plan(library: LibrarySnapshot, stack: AssetRef): Promise<Plan>;
  /** What the owner's stream must hold about each new version of a preset. Only an import has a `source`. */
  outline(preset: AssetRef, value: Preset, source?: LayerSource): Promise<NewEvent>;
}

export interface LibraryModel extends ReadModel {
  readonly stacks: StackSource;
  readonly interactive: boolean;
}

/** Whose an asset is. */
interface Source {
  owner: string;
  /** Absent in a replay that did not record it. */
  library: OwnerLibrary | undefined;
  listed: boolean;
}

export interface LibraryOptions {
  /** The versions that a generation recorded. */
  pinned?: Readonly<Record<string, number>> | undefined;
  /**
   * Lets `asset` also give what the owner may only chat with. Each keeper of such an asset is added to this set, and
   * whoever passes it must keep from the owner all that comes of the asset, but for messages.
   */
  play?: Set<string> | undefined;
}

const noScripts: RegexScript[] = [];
const noStore = Fold.fromStart(store).unsaved();

/**
 * What one owner can read: its own things and the shared ones. It reads each stream at one version, the latest
 * unless `pinned` says otherwise, and notes them all in `versions`. Every asset of a chat is read through `asset`,
 * which refuses what the owner has no right to.
 */
export class LibrarySnapshot {
  readonly versions: Record<string, number>;
  /** The streams of the owners whose assets it has admitted for play alone. */
  readonly keepers = new Set<string>();
  readonly #model: LibraryModel;
  readonly #owner: string;
  readonly #pinned: boolean;
  readonly #play: Set<string> | undefined;
  readonly #uncommitted = new Map<string, Assets[AssetKind]>();
  readonly #sources = new Map<string, Source | undefined>();
  /** Other owners' books, each with the card of theirs that links to it. */
  #linkedBy = new Map<string, AssetRef>();
  #today: LibrarySnapshot | undefined;
  #own: OwnerLibrary | undefined;
  #libraries: OwnerLibrary[] = [];

  static async open(model: LibraryModel, owner: string, options: LibraryOptions = {}): Promise<LibrarySnapshot> {
    const library = new LibrarySnapshot(model, owner, options);
    library.#own = await library.#library(owner);
    const shared = owner === sharedOwner ? undefined : await library.#library(sharedOwner);
    library.#libraries = [library.#own, shared].filter((library) => library !== undefined);
    return library;
  }

  private constructor(model: LibraryModel, owner: string, { pinned, play }: LibraryOptions) {
    this.#model = model;
    this.#owner = owner;
    this.#play = play;
    this.#pinned = pinned !== undefined;
    this.versions = { ...pinned };
  }

  async #library(owner: string): Promise<OwnerLibrary | undefined> {
    const stream = await findOwnerStream(this.#model, owner);
    if (!stream || (this.#pinned && !this.versions[stream.id])) return undefined;
    return { stream, view: await this.#model.views.library.at(stream.id, await this.version(stream.id)) };
  }

  async version(stream: string): Promise<number> {
    this.versions[stream] ??= (await this.#model.log.heads([stream]))[0] ?? 0;
    return this.versions[stream];
  }

  async asset<Kind extends AssetKind>(kind: Kind, ref: AssetRef): Promise<Assets[Kind]> {
    await this.admit(kind, ref);
    const { stream } = ref;
    const version = await this.version(stream);
    return (
      (this.#uncommitted.get(stream) as Assets[Kind] | undefined) ?? this.#model.assets.value(kind, stream, version)
    );
  }

  /** Throws unless the asset may be read, or for play, used. A past turn is built again with whatever it had. */
  async admit(kind: AssetKind, ref: AssetRef): Promise<void> {
    if (this.#uncommitted.has(ref.stream)) return;
    const right = await this.right(kind, ref);
    if (right === "use" && this.#play) {
      const keeper = (await this.authorOf(kind, ref)) ?? ref.stream;
      this.keepers.add(keeper);
      this.#play.add(keeper);
    } else if (right !== "read" && !(this.#pinned && this.#play)) throw refusal(kind, ref, right);
    if (!this.#pinned || this.#play) return;
    this.#today ??= await LibrarySnapshot.open(this.#model, this.#owner);
    this.#today.#linkedBy = this.#linkedBy;
    await this.#today.admit(kind, ref);
  }

  async right(kind: AssetKind, ref: AssetRef): Promise<Right> {
    const source = await this.#source(kind, ref);
    if (!source) return { cause: "erased" };
    const { owner, library, listed } = source;
    const sharing = sharingOf(library?.view, owner, ref.stream);
    if (owner === this.#owner || owner === sharedOwner || sharing.disabled) return rightOf(this.#owner, owner, sharing);
    if (!listed) return { cause: "withdrawn" };
    const card = this.#linkedBy.get(ref.stream);
    return card ? this.right("card", card) : rightOf(this.#owner, owner, sharing);
  }

  /** The stream of the asset's owner. */
  async authorOf(kind: AssetKind, ref: AssetRef): Promise<string | undefined> {
    return (await this.#source(kind, ref))?.library?.stream.id;
  }

  /** The stream of the administrator's library. */
  get sharedStream(): string | undefined {
    return this.#libraries.find(({ stream }) => stream.owner === sharedOwner)?.stream.id;
  }

  async #source(kind: AssetKind, { id, stream }: AssetRef): Promise<Source | undefined> {
    if (this.#sources.has(stream)) return this.#sources.get(stream);
    const lists = (library: OwnerLibrary | undefined, alias: string) =>
      library !== undefined && listingOf(library.view, kind, alias)?.stream === stream;
    let library = this.#libraries.find((one) => lists(one, id));
    const named = library ? { owner: library.stream.owner, alias: id } : await this.#model.log.stream(stream);
    library ??= named && (await this.#library(named.owner));
    const source = named && { owner: named.owner, library, listed: lists(library, named.alias) };
    this.#sources.set(stream, source);
    return source;
  }

  /** Of one of the owner's own assets. */
  ownSharing({ stream }: AssetRef): Sharing {
    return sharingOf(this.#own?.view, this.#owner, stream);
  }

  /** Whether the owner's own library has it. */
  lists(kind: AssetKind, { id, stream }: AssetRef): boolean {
    return this.#own !== undefined && listingOf(this.#own.view, kind, id)?.stream === stream;
  }

  /** For a dry run: `asset` gives this value from now on. */
  override<Kind extends AssetKind>(_kind: Kind, { stream }: AssetRef, value: Assets[Kind]): void {
    this.#uncommitted.set(stream, value);
  }

  /** Whether it may differ from what is stored now. */
  get hypothetical(): boolean {
    return this.#pinned || this.#uncommitted.size > 0;
  }

  /** The owner's own comes first. */
  get libraries(): readonly OwnerLibrary[] {
    return this.#libraries;
  }

  /** Another projection's view of one of the `libraries`, at the same version. */
  view(name: ViewName, { stream, view }: OwnerLibrary): Promise<View> {
    return this.#model.views[name].at(stream.id, view.version);
  }

  /** The version of the owner's own stream; undefined while it has none. */
  get ownVersion(): number | undefined {
    return this.#own?.view.version;
  }

  findStack(reference: string): Promise<AssetRef> {
    return this.#model.stacks.find(this, reference);
  }

  stackPlan(stack: AssetRef): Promise<Plan> {
    return this.#model.stacks.plan(this, stack);
  }

  /** A row of the owner's own library. */
  own<Row>(table: Table<Row>): Row | undefined {
    return this.#own?.view.get(table);
  }

  async globalRegexScripts(): Promise<RegexScript[]> {
    const [stream, version] = [this.#own?.stream.id, this.own(globalRegexTable)];
    if (!stream || !version) return noScripts;
    return (await this.#model.assets.globals("globals.changed", stream, version)).regexScripts ?? noScripts;
  }

  /** For a row of the owner's own `personaTable`. */
  async persona({ version }: PersonaRow): Promise<Persona> {
    return (await this.#model.assets.globals("persona.saved", (this.#own as OwnerLibrary).stream.id, version)).persona;
  }

  /** As they are, or as they would be after `writes`. */
  async globalVariables(writes: StoredWrite[] = []): Promise<StoreValues> {
    const { log, stores } = this.#model;
    const view = this.#own ? await this.view("store", this.#own) : noStore;
    const events = new StreamEvents(log, this.#own?.stream.id ?? "", view.version);
    if (writes.length === 0) return stores.read(view, events);
    const written = events.with([{ type: "store.written", data: { writes } }], 0);
    return stores.read(view.with(written.uncommitted), written);
  }

  /** How files link to each other: by exact name, the owner's own before a shared one, the newest first. */
  linked(kind: AssetKind, name: string, libraries = this.#libraries): AssetRef | undefined {
    for (const { stream, view } of libraries) {
      const listing = listingsNamed(view, kind, name).at(-1) ?? listingOf(view, kind, name);
      const isHidden =
        listing && stream.owner === sharedOwner && this.#isHidden(ownedListing({ stream, view }, listing));
      if (listing && !isHidden) return refOf(listing);
    }
    return undefined;
  }

  /** The book that a card links to. Another owner's card, and one that may not be read, finds it where its maker would. */
  async linkedBook(card: AssetRef, name: string): Promise<AssetRef | undefined> {
    const { owner, library } = (await this.#source("card", card)) ?? {};
    const isAtHome = owner === this.#owner || (owner === sharedOwner && (await this.right("card", card)) !== "use");
    if (isAtHome || !library) return this.linked("lorebook", name);
    const own = owner === sharedOwner ? undefined : this.linked("lorebook", name, [library]);
    const shared = this.#libraries.filter(({ stream }) => stream.owner === sharedOwner);
    if (own) this.#linkedBy.set(own.stream, card);
    return own ?? this.linked("lorebook", name, shared);
  }

  /** For references to what is only read or bound. */
  get prefixes(): Prefixes {
    return prefixesFor(this.#model, "read");
  }

  /** By id, by name, or by a start that `prefixes` allows. */
  async find(kind: AssetKind, reference: string, noun: string = kind, prefixes = this.prefixes): Promise<OwnedListing> {
    const sought = soughtAsset(noun, reference);
    for (const library of this.#libraries) {
      const { owner } = library.stream;
      const seen = (listing: Listing | undefined) =>
        listing ? [ownedListing(library, listing)].filter((one) => !this.#isHidden(one)) : [];
      const [exact] = seen(listingOf(library.view, kind, reference));
      if (exact) return exact;
      // The id of a deleted asset does not pass to another that has it for a name.
      if (prefixes === "none" && (await this.#model.log.streams({ kind, owner, alias: reference })).length > 0)
        throw notFound(sought, []);
      const [named, another] = listingsNamed(library.view, kind, reference).flatMap(seen);
      if (another) break;
      if (named) return named;
    }
    return lookUp(await this.list(kind), sought, prefixes);
  }

  /** The asset with this `ref`, unless it is hidden from the owner. Another owner's goes by the ref alone. */
  async byRef(kind: AssetKind, reference: string): Promise<OwnedListing | undefined> {
    const stream = isRef(reference) ? await this.#model.log.stream(reference) : undefined;
    if (stream?.kind !== kind) return undefined;
    const { library, listed } = (await this.#source(kind, { id: stream.alias, stream: reference })) ?? {};
    const listing = library && listed && ownedListing(library, listingOf(library.view, kind, stream.alias) as Listing);
    if (!listing || this.#isHidden(listing)) return undefined;
    return listing.owner === this.#owner || listing.owner === sharedOwner ? listing : { ...listing, id: reference };
  }

  /** What a binding means. A ref or a shared id means the same to all, whatever the owner has called its own uploads. */
  async ref(kind: AssetKind, reference: string): Promise<AssetRef> {
    const shared = this.#libraries.find(({ stream }) => stream.owner === sharedOwner);
    const listing = shared && listingOf(shared.view, kind, reference);
    const byRef = await this.byRef(kind, reference);
    const common = shared && listing && !this.#isHidden(ownedListing(shared, listing)) ? listing : undefined;
    const ref = byRef ? { id: reference, stream: byRef.stream } : refOf(common ?? (await this.find(kind, reference)));
    const right = await this.right(kind, ref);
    if (typeof right === "object") throw refusal(kind, ref, right);
    return ref;
  }

  /** A reference that is given twice counts once. */
  async refs(kind: AssetKind, references: readonly string[]): Promise<AssetRef[]> {
    const refs: AssetRef[] = [];
    for (const reference of new Set(references)) {
      await pause();
      refs.push(await this.ref(kind, reference));
    }
    return refs;
  }

  async list(kind: AssetKind): Promise<OwnedListing[]> {
    const all = await Promise.all(this.#libraries.map((library) => listLibrary(this.#model, library, kind)));
    return all.flat().filter((listing) => !this.#isHidden(listing));
  }

  #isHidden({ owner, visibility }: OwnedListing): boolean {
    return visibility === "private" && owner !== this.#owner;
  }
}
