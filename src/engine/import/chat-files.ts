import { isDeepStrictEqual } from "node:util";
import type { z } from "zod";
import type { AssetRef } from "../../domain/asset.js";
import { detailLimits } from "../../domain/chat-details.js";
import { mergeSettings, type SettingsPatch } from "../../domain/chat-settings.js";
import { hasCode } from "../../domain/errors.js";
import type { ImportReport } from "../../domain/import-report.js";
import type { MessageRecord } from "../../domain/message.js";
import { mapInSlices } from "../../domain/sliced-lists.js";
import { pause } from "../../domain/time-slice.js";
import type { Transcript } from "../../domain/transcript.js";
import type { NewEvent } from "../../events/catalogue.js";
import type { Stream } from "../../events/stream.js";
import { writeChatHeader, writeChatMessage } from "../../formats/chat.js";
import type { ReadChat } from "../../formats/index.js";
import { checkLimit } from "../../formats/limits.js";
import { StoreValues } from "../../projections/store-values.js";
import { changeChat, startChat } from "../chat/command.js";
import type { DecisionContext } from "../chat/context.js";
import { createdEvents, type newChatSchema } from "../chat/creation.js";
import { greet } from "../chat/greetings.js";
import { latestBoundAssets } from "../chat/prompt-input.js";
import { ChatState } from "../chat/state.js";
import { type ChatDecision, joinDecisions } from "../decision.js";
import { digestInSlices, digestOf, idFromDigest } from "../digest.js";
import type { Runtime } from "../runtime.js";
import type { ImportStatus } from "./asset-import.js";
import { exportedSummary, importedSummary } from "./chat-summary.js";

type ChatInput = z.output<typeof newChatSchema>;

export interface StoredChatFile {
  stream: Stream;
  status: ImportStatus;
  report: ImportReport;
}

/** A file's name without its folders and its extension. */
export function titleOfFile(path = ""): string | undefined {
  const name = path.replace(/^.*[\\/]/s, "").replace(/\.(jsonl?|txt)$/i, "");
  return name.slice(0, detailLimits.titleLength).replace(/\p{Cs}$/u, "") || undefined;
}

/** Of a file with several chats, the first is returned, and its report names the others. */
export async function importChat(
  runtime: Runtime,
  owner: string,
  file: ReadChat,
  input: ChatInput,
): Promise<StoredChatFile> {
  const first = await importOne(runtime, owner, file, input);
  for (const [index, other] of (file.converted?.others ?? []).entries()) {
    const id = input.id && `${input.id.slice(0, 200)}-${index + 2}`;
    const { stream } = await importOne(runtime, owner, { ...other, converted: { others: [] } }, { ...input, id });
    first.report.applied.push({ name: `chat ${index + 2}`, detail: `imported as "${stream.alias}"` });
  }
  return first;
}

/**
 * A file that was imported before adds nothing, and a longer copy of it adds its new messages. One that differs
 * otherwise becomes a chat of its own, so that neither is lost.
 */
async function importOne(runtime: Runtime, owner: string, file: ReadChat, input: ChatInput): Promise<StoredChatFile> {
  const { value: transcript, report } = file;
  const contentId = idFromDigest(owner, await digestInSlices({ ...transcript, variables: [...transcript.variables] }));
  const alias = input.id ?? contentId;
  const [existing] = await runtime.log.streams({ kind: "chat", owner, alias });
  if (!existing) {
    let stream: Stream;
    try {
      stream = await startChat(runtime, owner, alias, (empty, context) => createFromFile(empty, context, file, input));
    } catch (error) {
      if (hasCode(error, "id_conflict")) return importOne(runtime, owner, file, input);
      throw error;
    }
    // Folding now saves the checkpoints, so that the first turn does not pay for the whole chat.
    await (await ChatState.latest(runtime, stream)).store();
    return { stream, status: "created", report };
  }
  const { decision } = await changeChat(runtime, existing, (state) => addNewMessages(state, file));
  if (!decision?.differs)
    return { stream: existing, status: decision?.events.length ? "updated" : "unchanged", report };
  const id = `${alias.slice(0, 200)}~${contentId}`;
  report.applied.push({ name: "id", detail: `imported as "${id}", because the chat "${alias}" has other messages` });
  return importOne(runtime, owner, file, { ...input, id });
}

async function createFromFile(
  empty: ChatState,
  context: DecisionContext,
  file: ReadChat,
  input: ChatInput,
): Promise<ChatDecision> {
  const { value: transcript, report } = file;
  const library = await empty.library();
  const link = (kind: "card" | "lorebook", name: string | undefined) => {
    const ref = name ? library.linked(kind, name) : undefined;
    const notes = ref ? report.applied : report.kept;
    const detail = ref
      ? `the chat is bound to this ${kind}`
      : `no ${kind} has this name; import it and bind the chat to it`;
    // The command may decide more than once.
    if (name && !notes.some((note) => note.name === name && note.detail === detail)) notes.push({ name, detail });
    return ref?.id;
  };
  const { messages, variables, timers } = transcript;
  const characterName = messages.find(({ role }) => role === "assistant")?.name ?? transcript.characterName;
  const card = input.card === undefined && !input.group ? link("card", characterName) : input.card;
  const book = link("lorebook", transcript.bookName);
  const books = [...new Set([...(book ? [book] : []), ...(input.books ?? [])])];
  const settings = mergeSettings(mergeSettings({ messageMacros: "all" }, transcript.settings), input.settings ?? {});
  const events = await createdEvents(library, { ...input, card, books, settings });
  if (variables.size > 0 || timers.length > 0) {
    const writes = [...variables].map(([key, value]) => ({ key, value }));
    events.push({ type: "store.written", data: { writes, timers: timers.length > 0 ? [...timers] : undefined } });
  }
  // Deliberate, as in SillyTavern: opening an empty file greets, unless it is a group's.
  const content =
    messages.length > 0 || input.group
      ? { events: await addedEvents(empty.with(events), file, messages) }
      : await greet(empty.with(events), context);
  const summary = await importedSummary(messages, messages, events.length);
  return joinDecisions({ events }, content, { events: [...summary, await importedEvent(transcript)] });
}

async function addNewMessages(state: ChatState, file: ReadChat): Promise<ChatDecision & { differs?: boolean }> {
  const transcript = file.value;
  const earlier = await importRecord(state);
  const { messages } = transcript;
  if (!earlier || (await digestInSlices(messages.slice(0, earlier.count))) !== earlier.digest)
    return { events: [], differs: true };
  const added = messages.slice(earlier.count);
  if (added.length === 0) return { events: [] };
  const usedSince =
    state.version > (state.setup.imported ?? 0) && state.messages.timeline.last !== messages[earlier.count - 1]?.id;
  const greeted = earlier.count === 0 && state.messages.timeline.count > 0;
  if (usedSince || greeted || (await mapInSlices(added, ({ id }) => state.messages.row(id))).some(Boolean))
    return { events: [], differs: true };
  const store = await state.store();
  const changed = [...transcript.variables].filter(
    ([key, value]) => digestOf([value]) !== digestOf([store.variables.get(key)]),
  );
  const writes = store.encode(changed.map(([key, value]) => ({ key, value })));
  const written: NewEvent = { type: "store.written", data: { writes, timers: [...transcript.timers] } };
  const summary = await importedSummary(messages, added, state.version + 1);
  return { events: [written, ...(await addedEvents(state, file, added)), ...summary, await importedEvent(transcript)] };
}

/** Where another program's file names no speakers, they are the chat's persona and card. */
async function addedEvents(state: ChatState, file: ReadChat, messages: readonly MessageRecord[]): Promise<NewEvent[]> {
  const character = file.converted && (await latestBoundAssets(state)).members[0]?.card.name;
  const names = file.converted && {
    user: state.setup.bindings.persona?.name ?? "User",
    assistant: character,
    system: "",
  };
  return mapInSlices(messages, (message): NewEvent => {
    const name = message.name || names?.[message.role];
    return { type: "message.added", data: { message: name ? { ...message, name } : message } };
  });
}

async function importedEvent({
  messages,
  userName,
  characterName,
  bookName,
  settings,
  foreign,
}: Transcript): Promise<NewEvent> {
  return {
    type: "chat.imported",
    data: {
      count: messages.length,
      digest: await digestInSlices(messages),
      userName,
      characterName,
      bookName,
      settings,
      foreign,
    },
  };
}

async function importRecord({ setup, events }: ChatState) {
  return setup.imported === undefined ? undefined : (await events.get(setup.imported, "chat.imported")).data;
}

export async function exportChat(state: ChatState, withStore = true): Promise<string> {
  let file = "";
  for await (const piece of exportPieces(state, withStore)) {
    // A longer text is more than one string can hold.
    checkLimit("fileBytes", file.length + piece.length);
    file += piece;
  }
  return file;
}

const pieceLength = 64 * 1024;

/** The chat's file, a few whole lines at a time. */
export async function* exportPieces(state: ChatState, withStore = true): AsyncGenerator<string> {
  const { bindings } = state.setup;
  const imported = await importRecord(state);
  const settings = imported ? await fileSettings(state, imported.settings) : state.setup.settings;
  const library = await state.library();
  // The messages can still be had when a file of the chat has been taken down.
  const nameOf = async (kind: "card" | "lorebook", ref: AssetRef | undefined) =>
    ref && typeof (await library.right(kind, ref)) === "string" ? (await library.asset(kind, ref)).name : undefined;
  const { variables, timers } = withStore ? await state.store() : new StoreValues();
  const [book] = bindings.books;
  const header = {
    userName: imported ? imported.userName : (bindings.persona?.name ?? "User"),
    characterName: imported ? imported.characterName : await nameOf("card", bindings.members[0]?.card),
    settings,
    bookName: book ? await nameOf("lorebook", book) : imported?.bookName,
    variables,
    timers,
    foreign: imported?.foreign,
  };
  let piece = writeChatHeader(header, state.messages.timeline.count > 0);
  const summary = await exportedSummary(state);
  for await (const message of state.messages.records()) {
    piece += writeChatMessage(message, summary?.(message.id));
    if (piece.length < pieceLength) continue;
    yield piece;
    piece = "";
    await pause();
  }
  if (piece !== "") yield piece;
}

/** What the file held, and what was changed since. What came from its user folder is not the file's. */
async function fileSettings({ events, setup }: ChatState, imported: SettingsPatch): Promise<SettingsPatch> {
  const created = (await events.get(1, "chat.created")).data.settings;
  const changed = (section: "note" | "overrides") =>
    Object.fromEntries(
      Object.entries(setup.settings[section] ?? {}).filter(
        ([key, value]) => !isDeepStrictEqual(value, Reflect.get(created[section] ?? {}, key)),
      ),
    );
  return mergeSettings(imported, { note: changed("note"), overrides: changed("overrides") });
}
