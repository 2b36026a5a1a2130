import type { Json } from "../../domain/json.js";
import type { RecordedEvent } from "../../events/log.js";
import type { Scene } from "../../prompt/index.js";
import type { ChatState } from "../chat-state.js";
import type { Started } from "../generation-state.js";
import { openCast } from "../message-commands.js";
import { stackSubject } from "../operations/library-merge.js";
import { referencesIn } from "../operations/stream-references.js";
import { loadScene } from "../scene.js";
import { Shelf } from "../shelf.js";
import { giveWay } from "../time-slice.js";
import { rebuild } from "./rebuild.js";
import { authorFault } from "./verify.js";

/** What a chat's prompts read outside the chat. */
export interface Needs {
  /** By stream, ascending. */
  versions: Map<string, number[]>;
  /** The assets and stacks whose entries in a library are needed. */
  subjects: Set<string>;
  /** The global variables that were read, by the owner's stream and its version: `<stream>@<version>`. */
  globals: Map<string, Set<string>>;
}

export async function needsOf(state: ChatState, events: readonly RecordedEvent[]): Promise<Needs> {
  const generations = events.filter((event) => event.type === "generation.started");
  const versions = new Map<string, Set<number>>();
  for (const reads of [...generations.map(({ data }) => data.reads), await readsToday(state)]) {
    for (const [id, version] of Object.entries(reads)) versions.set(id, (versions.get(id) ?? new Set()).add(version));
  }
  const stacks = events
    .filter(({ type }) => type === "chat.created" || type === "chat.bound")
    .flatMap(({ data }) => referencesIn(data).stacks.map(({ id }) => stackSubject(id)));

  const globals: Needs["globals"] = new Map();
  const own = await state.runtime.owners.find(state.stream.owner);
  for (const started of own ? generations : []) {
    await giveWay(state.runtime);
    const place = `${own?.id}@${started.data.reads[own?.id ?? ""]}`;
    globals.set(place, new Set([...(globals.get(place) ?? []), ...(await globalsRead(state, started))]));
  }
  return {
    versions: new Map([...versions].map(([id, read]) => [id, [...read].sort((a, b) => a - b)])),
    subjects: new Set([...versions.keys(), ...stacks]),
    globals,
  };
}

/** So that the next prompt can be previewed too, whoever speaks. */
async function readsToday(state: ChatState): Promise<Record<string, number>> {
  const cast = await openCast(state);
  for (const speaker of [undefined, ...cast.members]) await loadScene(state, cast, { speaker });
  return cast.shelf.versions;
}

/** Other chats write global variables too, so only a build can tell which of them belong in this one's bundle. */
async function globalsRead(state: ChatState, started: Started): Promise<string[]> {
  const { reads, globalWrites = [] } = started.data;
  const shelf = await Shelf.open(state.runtime, state.stream.owner, reads);
  if ((await shelf.globalVariables()).variables.size === 0) return [];
  const asked = new Set(globalWrites.flatMap(({ key, patches }) => (patches ? key : [])));
  const watch = (scene: Scene) => ({ ...scene, globalVariables: new WatchedVariables(scene.globalVariables, asked) });
  // A build that fails today has still asked for what it needs to fail in the same way.
  await rebuild(state, started, { scripts: "recorded", watch }).catch(authorFault);
  return [...asked];
}

class WatchedVariables extends Map<string, Json> {
  readonly #asked: Set<string>;

  constructor(variables: ReadonlyMap<string, Json>, asked: Set<string>) {
    super(variables);
    this.#asked = asked;
  }

  override get(key: string): Json | undefined {
    this.#asked.add(key);
    return super.get(key);
  }

  override has(key: string): boolean {
    this.#asked.add(key);
    return super.has(key);
  }
}
