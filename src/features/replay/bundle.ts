import { type AssetKind, sharedOwner } from "../../domain/asset.js";
import { LorelogError } from "../../domain/errors.js";
import type { Json } from "../../domain/json.js";
import { patchesBetween } from "../../domain/stored-write.js";
import { allEvents } from "../../engine/chat/all-events.js";
import type { ChatState } from "../../engine/chat/state.js";
import { digestInSlices } from "../../engine/digest.js";
import type { Runtime } from "../../engine/runtime.js";
import { yieldToEventLoop } from "../../engine/time-slice.js";
import type { NewEvent } from "../../events/catalogue.js";
import { missingEvent, type RecordedEvent } from "../../events/log.js";
import type { Stream } from "../../events/stream.js";
import { type ExportedStream, exportLines } from "../operations/log-export.js";
import { ownerExtract, type StreamExtract } from "./bundle-library.js";
import { type Needs, needsOf } from "./bundle-needs.js";

/**
 * The chat's own events, whole. Of every other stream, only what the chat's prompts read: those streams are written
 * anew, so the versions that each generation names are renumbered to fit.
 */
export async function bundle(runtime: Runtime, state: ChatState, signal?: AbortSignal): Promise<string> {
  const { stream } = state;
  const events = await allEvents(runtime, state);
  const needs = await needsOf(runtime, state, events, signal);
  const extracts = new Map<string, StreamExtract>();
  const streams: ExportedStream[] = [];
  for (const id of needs.versions.keys()) {
    await yieldToEventLoop(runtime, signal);
    const other = await runtime.log.stream(id);
    if (!other) throw missingEvent(id, 1, false);
    await requireShown(state, other);
    const extract = await (other.kind === "owner" ? ownerExtract : assetExtract)(runtime, other, needs);
    extracts.set(id, extract);
    streams.push({ stream: other, events: extract.events });
  }
  streams.push({ stream, events: events.map((event) => renumbered(event, extracts)) });
  let text = "";
  for await (const line of exportLines(streams)) {
    await yieldToEventLoop(runtime, signal);
    text += `${line}\n`;
  }
  return text;
}

/** For an owner, a bundle holds only what it may read today, and nothing of another owner's library. */
async function requireShown(state: ChatState, { id, kind, owner, alias }: Stream): Promise<void> {
  if (!state.isForReading) return;
  if (owner !== state.stream.owner && owner !== sharedOwner) {
    throw new LorelogError(
      "forbidden",
      "The chat has used another owner's card. Ask the administrator for its bundle.",
    );
  }
  if (kind !== "owner") await (await state.library()).admit(kind as AssetKind, { id: alias, stream: id });
}

function renumbered(event: RecordedEvent, extracts: ReadonlyMap<string, StreamExtract>): RecordedEvent {
  if (event.type !== "generation.started") return event;
  const reads = Object.entries(event.data.reads).map(([id, version]) => [id, extracts.get(id)?.versions.get(version)]);
  return { ...event, data: { ...event.data, reads: Object.fromEntries(reads) } };
}

/** Each version that was read, the first whole and the rest as changes. Pictures and other versions stay behind. */
async function assetExtract(runtime: Runtime, { id, kind }: Stream, needs: Needs): Promise<StreamExtract> {
  const extract: StreamExtract = { events: [], versions: new Map() };
  let before: Json | undefined;
  for (const version of needs.versions.get(id) ?? []) {
    const [{ time }] = (await runtime.log.page(id, [version], new Set())) as [RecordedEvent];
    await yieldToEventLoop(runtime);
    const value = await runtime.assets.value(kind as AssetKind, id, version);
    const after: Json = value as Json;
    const event =
      before === undefined
        ? { type: `${kind}.imported`, data: { value, digest: await digestInSlices(value) } }
        : { type: `${kind}.edited`, data: { summary: "Changed", patches: patchesBetween(before, after) } };
    extract.versions.set(version, extract.events.push({ ...(event as NewEvent), time }));
    before = after;
  }
  return extract;
}
