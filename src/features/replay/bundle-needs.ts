import type { Json } from "../../domain/json.js";
import { decisionContext } from "../../engine/chat/command.js";
import { latestBoundAssets, loadPromptInput } from "../../engine/chat/prompt-input.js";
import type { ChatState } from "../../engine/chat/state.js";
import { rebuild } from "../../engine/generation/rebuild.js";
import type { Started } from "../../engine/generation/state.js";
import { findOwnerStream } from "../../engine/read-model.js";
import type { Runtime } from "../../engine/runtime.js";
import { yieldToEventLoop } from "../../engine/time-slice.js";
import type { RecordedEvent } from "../../events/log.js";
import type { PromptInput } from "../../prompt/index.js";
import { stackSubject } from "../operations/library-merge.js";
import { referencesIn } from "../operations/stream-references.js";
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

export async function needsOf(
  runtime: Runtime,
  state: ChatState,
  events: readonly RecordedEvent[],
  signal?: AbortSignal,
): Promise<Needs> {
  const generations = events.filter((event) => event.type === "generation.started");
  const versions = new Map<string, Set<number>>();
  for (const reads of [...generations.map(({ data }) => data.reads), await readsToday(state)]) {
    for (const [id, version] of Object.entries(reads)) versions.set(id, (versions.get(id) ?? new Set()).add(version));
  }
  const stacks = events
    .filter(({ type }) => type === "chat.created" || type === "chat.bound")
    .flatMap(({ data }) => referencesIn(data).stacks.map(({ id }) => stackSubject(id)));

  const globals: Needs["globals"] = new Map();
  const own = await findOwnerStream(runtime, state.stream.owner);
  for (const started of own ? generations : []) {
    await yieldToEventLoop(runtime, signal);
    const place = `${own?.id}@${started.data.reads[own?.id ?? ""]}`;
    globals.set(place, new Set([...(globals.get(place) ?? []), ...(await globalsRead(runtime, state, started))]));
  }
  return {
    versions: new Map([...versions].map(([id, read]) => [id, [...read].sort((a, b) => a - b)])),
    subjects: new Set([...versions.keys(), ...stacks]),
    globals,
  };
}

/** So that the next prompt can be previewed too, whoever speaks. */
async function readsToday(state: ChatState): Promise<Record<string, number>> {
  const bound = await latestBoundAssets(state);
  for (const speaker of [undefined, ...bound.members]) await loadPromptInput(state, bound, { speaker });
  return bound.library.versions;
}

/** Other chats write global variables too, so only a build can tell which of them belong in this one's bundle. */
async function globalsRead(runtime: Runtime, state: ChatState, started: Started): Promise<string[]> {
  const { reads, globalWrites = [] } = started.data;
  const library = await state.library(reads);
  if ((await library.globalVariables()).variables.size === 0) return [];
  const asked = new Set(globalWrites.flatMap(({ key, patches }) => (patches ? key : [])));
  const watch = (input: PromptInput) => ({
    ...input,
    globalVariables: new WatchedVariables(input.globalVariables, asked),
  });
  // A build that fails today has still asked for what it needs to fail in the same way.
  await rebuild(state, decisionContext(runtime, state.stream.owner), started, { scripts: "recorded", watch }).catch(
    authorFault,
  );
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
