import type { Access } from "../../engine/access.js";
import { withheld } from "../../engine/chat/restriction.js";
import { latestLibrary } from "../../engine/library/listings.js";
import { rightOf, sharingOf } from "../../engine/library/rights.js";
import { findOwnerStream } from "../../engine/read-model.js";
import type { Runtime } from "../../engine/runtime.js";
import type { EventData, EventType } from "../../events/catalogue.js";
import { isErased, type RecordedEvent } from "../../events/log.js";
import type { Stream } from "../../events/stream.js";
import { setupTable } from "../../projections/chat-setup.js";

/** What the owner of a restricted chat gets of its events. One of a type that is not here comes with no data. */
const shown: { [Type in EventType]?: "all" | (keyof EventData<Type>)[] } = {
  "chat.created": "all",
  "chat.forked": "all",
  "chat.imported": "all",
  "chat.bound": "all",
  "chat.configured": "all",
  "message.added": ["message", "after", "typed"],
  "message.edited": "all",
  "message.continued": "all",
  "chat.updated": "all",
  "message.annotated": "all",
  "message.hidden": "all",
  "message.deleted": "all",
  "swipe.added": ["messageId", "swipe", "content"],
  "swipe.written": ["messageId", "swipe"],
  "swipe.selected": "all",
  "generation.started": ["id", "type", "expiresAt", "speaker", "target", "messageId"],
  "generation.stopped": "all",
  "generation.completed": ["id", "finishReason", "reply", "content"],
  "generation.failed": ["id", "code", "partial"],
  "generation.cancelled": ["id", "partial"],
  "search.configured": "all",
  "search.started": "all",
  "search.stopped": "all",
  "search.completed": ["id", "written", "removed", "summary"],
  "search.abandoned": ["id", "written", "removed"],
  "search.cleared": "all",
  "memory.summarised": ["id", "text", "tokens", "count"],
  "memory.corrected": "all",
  "memory.pinned": "all",
  "memory.unpinned": "all",
};

/** Stands between stored events and their reader: gives those that it may see, as it may see them. */
export async function shownEvents<Entry extends { stream: Stream }>(
  { runtime, owner }: Access,
  events: [Entry, RecordedEvent][],
): Promise<[Entry, RecordedEvent][]> {
  if (owner === undefined) return events;
  const gate = new EventGate(runtime, owner);
  const passed: [Entry, RecordedEvent][] = [];
  for (const [entry, stored] of events) {
    const event = await gate.pass(entry.stream, stored);
    if (event) passed.push([entry, event]);
  }
  return passed;
}

/** It asks about each stream once, so it serves only events that were read before it was made. */
class EventGate {
  readonly #runtime: Runtime;
  readonly #owner: string;
  readonly #answers = new Map<string, boolean>();

  constructor(runtime: Runtime, owner: string) {
    this.#runtime = runtime;
    this.#owner = owner;
  }

  /** The event as the owner may see it, if at all. */
  async pass(stream: Stream, event: RecordedEvent): Promise<RecordedEvent | undefined> {
    if (stream.kind === "chat") return this.#ofChat(stream, event);
    if (stream.kind === "catalogue") return undefined;
    const asset = assetOf(stream, event);
    // An owner's own library tells it what became of its assets, and holds none of their text.
    if (!asset || (stream.kind === "owner" && stream.owner === this.#owner)) return event;
    return (await this.#ask(asset, () => this.#mayRead(stream.owner, asset))) ? event : undefined;
  }

  async #ofChat({ id }: Stream, event: RecordedEvent): Promise<RecordedEvent> {
    const fields: "all" | string[] = shown[event.type] ?? [];
    if (fields === "all" || (await this.#ask(id, () => this.#isOpen(id)))) return event;
    const data = Object.fromEntries(Object.entries(event.data).filter(([field]) => fields.includes(field)));
    return {
      ...event,
      data: event.type === "generation.failed" ? { ...data, reason: withheld } : data,
    } as RecordedEvent;
  }

  async #isOpen(chat: string): Promise<boolean> {
    const { log, views } = this.#runtime;
    const head = await log.latestHead(chat);
    return head > 0 && (await views.setup.at(chat, head)).get(setupTable)?.keepers === undefined;
  }

  async #mayRead(owner: string, asset: string): Promise<boolean> {
    const home = await findOwnerStream(this.#runtime, owner);
    const sharing = sharingOf(home && (await latestLibrary(this.#runtime, home)).view, owner, asset);
    return rightOf(this.#owner, owner, sharing) === "read";
  }

  /** What is erased meanwhile is not shown. */
  async #ask(stream: string, ask: () => Promise<boolean>): Promise<boolean> {
    const answer: boolean =
      this.#answers.get(stream) ??
      (await ask().catch((error: unknown) => (isErased(error) ? false : Promise.reject<boolean>(error))));
    this.#answers.set(stream, answer);
    return answer;
  }
}

/** The stream of the asset that an event is about. */
function assetOf({ id, kind }: Stream, { type, data }: RecordedEvent): string | undefined {
  if (kind === "preset" || kind === "card" || kind === "lorebook") return id;
  if (type === "layer.outlined") return data.layer.stream;
  return "asset" in data ? data.asset.stream : undefined;
}
