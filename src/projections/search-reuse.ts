import { type Draft, produce } from "immer";
import type { GenerationType } from "../domain/generation.js";
import { isJsonObject, type JsonObject } from "../domain/json.js";
import type { Placement, SearchReason } from "../domain/search.js";
import type { EventData } from "../events/catalogue.js";
import { type Projection, type Rows, table, type ViewDraft } from "./projection.js";
import {
  addToTurn,
  checksumOf,
  closeTurn,
  emptyPrefix,
  type MarkedMessage,
  markedTable,
  markOf,
  oneTurnBack,
  type Prefix,
  plus,
  prefixThrough,
  wholeChat,
} from "./search-turns.js";

/*
 * The rule: a snapshot is valid while the visible messages up to its anchor are what they were when its run started.
 * The head is the valid snapshot that reaches furthest.
 */

/** Each entry's id, and the version of the event that holds its text. */
export type EntryPointers = [entryId: string, version: number][];

export interface Snapshot {
  prefix: Prefix;
  anchor?: string;
  entries: EntryPointers;
  /** The version of its `search.completed`. */
  completed: number;
}

export interface Run extends Omit<Snapshot, "completed"> {
  id: string;
  expiresAt: number;
  stopped?: boolean;
}

const snapshots = table<Snapshot>("s");
const searchedTurns = table<true>("searched");
const headTable = table<Prefix>("head");
/** The first and last turn that any run was anchored at. */
const reachTable = table<[first: number, last: number]>("reach");
export const runTable = table<Run>("run");
/** The entries of an abandoned run, until its generation starts. */
const leftoverTable = table<EntryPointers>("leftover");
export const placementTable = table<Placement>("placement");
export const searchSettingsTable = table<JsonObject>("settings");
const tallyTable = table<{ runs: number; reuses: number }>("tally");

const reusableTypes: readonly GenerationType[] = ["continue", "regenerate", "swipe"];

function keyOf({ turn, sum }: Prefix): string {
  return `${turn}.${sum.toString(36)}`;
}

export function headOf(view: Rows): Snapshot | undefined {
  return view.get(snapshots, keyOf(view.get(headTable) ?? emptyPrefix));
}

export function entryPointersOf(view: Rows): EntryPointers | undefined {
  return view.get(leftoverTable) ?? headOf(view)?.entries;
}

export function tallyOf(view: Rows): { runs: number; reuses: number } {
  return view.get(tallyTable) ?? { runs: 0, reuses: 0 };
}

/** Nothing when the head can be reused. It reads at most four rows, however long the chat. */
export function reasonToSearch(view: Rows, type: GenerationType, anchor: string | undefined): SearchReason | undefined {
  if (!reusableTypes.includes(type)) return "new_turn";
  if (anchor === undefined) return "no_user_message";
  if (headOf(view)?.anchor === anchor) return undefined;
  return view.get(searchedTurns, `${view.require(markedTable, anchor).turn}`) ? "history_changed" : "not_searched";
}

function findHead(view: ViewDraft, from: Prefix): void {
  const [first = from.turn + 1] = view.get(reachTable) ?? [];
  let prefix = from;
  while (prefix.turn >= first && !view.get(snapshots, keyOf(prefix))) prefix = oneTurnBack(view, prefix);
  view.put(headTable, "", prefix.turn >= first ? prefix : emptyPrefix);
}

function putMessage(view: ViewDraft, id: string, message: MarkedMessage): void {
  const [before, after] = [markOf(id, view.get(markedTable, id)), markOf(id, message)];
  const covered = before !== after && message.turn <= (view.get(reachTable)?.[1] ?? 0);
  const { former = [] } = message;
  view.put(markedTable, id, covered ? { ...message, former: [...new Set([...former, before])] } : message);
  if (before !== after) addToTurn(view, message.turn, after - before);
  if (!covered) return;
  const head = view.get(headTable) ?? emptyPrefix;
  if (former.includes(after)) findHead(view, wholeChat(view));
  else if (head.turn >= message.turn) findHead(view, { turn: head.turn, sum: plus(head.sum, after - before) });
}

function changeMessage(view: ViewDraft, id: string, recipe: (message: Draft<MarkedMessage>) => void): void {
  putMessage(view, id, produce(view.require(markedTable, id), recipe));
}

function without(entries: EntryPointers, ids: readonly string[]): EntryPointers {
  return entries.filter(([id]) => !ids.includes(id));
}

/** Gives the run with its work applied, unless a newer run has replaced it. */
function endRun(view: ViewDraft, work: Omit<EventData<"search.abandoned">, "error">, version: number): Run | undefined {
  const run = view.get(runTable);
  if (run?.id !== work.id) return undefined;
  view.remove(runTable);
  if (work.written.length + work.removed.length === 0) return run;
  const written = work.written.map(({ entryId }) => entryId);
  const kept = without(run.entries, [...written, ...work.removed]);
  return { ...run, entries: [...kept, ...written.map((id): [string, number] => [id, version])] };
}

function dropLeftover(view: ViewDraft): void {
  if (view.get(leftoverTable)) view.remove(leftoverTable);
}

function patched(base: JsonObject, patch: JsonObject): JsonObject {
  const merged = { ...base };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete merged[key];
    else merged[key] = isJsonObject(value) ? patched(isJsonObject(base[key]) ? base[key] : {}, value) : value;
  }
  return merged;
}

export const searchReuse: Projection = {
  name: "search-reuse",
  version: 2,
  streams: ["chat", "owner"],
  checkpointEvery: 64,
  on: {
    "message.added": (view, { message: { id, role, hidden, swipes, swipeIndex }, after }) => {
      const previous = after === undefined ? undefined : view.require(markedTable, after);
      putMessage(view, id, {
        turn: previous ? previous.turn + (previous.user ? 1 : 0) : wholeChat(view).turn,
        user: role === "user" || undefined,
        unseen: hidden,
        swipes: swipes.map((content) => checksumOf(content)),
        selected: swipeIndex,
      });
      if (role === "user") closeTurn(view);
    },
    "message.deleted": (view, { messageId }) =>
      changeMessage(view, messageId, (message) => {
        message.unseen = true;
      }),
    "message.hidden": (view, { messageId, hidden }) =>
      changeMessage(view, messageId, (message) => {
        message.unseen = hidden;
      }),
    "message.edited": (view, { messageId, swipe, content }) =>
      changeMessage(view, messageId, (message) => {
        message.swipes[swipe] = checksumOf(content);
      }),
    "message.continued": (view, { messageId, swipe, content }) =>
      changeMessage(view, messageId, (message) => {
        message.swipes[swipe] = checksumOf(content, message.swipes[swipe]);
      }),
    "swipe.added": (view, { messageId, content }) =>
      changeMessage(view, messageId, (message) => {
        message.swipes.push(checksumOf(content));
      }),
    "swipe.selected": (view, { messageId, swipe }) =>
      changeMessage(view, messageId, (message) => {
        message.selected = swipe;
      }),

    "search.started": (view, { id, anchor, expiresAt }) => {
      const prefix = anchor === undefined ? emptyPrefix : prefixThrough(view, anchor);
      const [first, last] = view.get(reachTable) ?? [prefix.turn, prefix.turn];
      if (anchor !== undefined) view.put(reachTable, "", [Math.min(first, prefix.turn), Math.max(last, prefix.turn)]);
      view.put(runTable, "", { id, expiresAt, prefix, anchor, entries: headOf(view)?.entries ?? [] });
      view.put(tallyTable, "", { ...tallyOf(view), runs: tallyOf(view).runs + 1 });
      dropLeftover(view);
    },
    "search.stopped": (view) => view.put(runTable, "", { ...view.require(runTable), stopped: true }),
    "search.completed": (view, work, { version }) => {
      const run = endRun(view, work, version);
      if (!run) return;
      const { prefix, anchor, entries } = run;
      view.put(snapshots, keyOf(prefix), { prefix, anchor, entries, completed: version });
      view.put(searchedTurns, `${prefix.turn}`, true);
      findHead(view, wholeChat(view));
    },
    "search.abandoned": (view, work, { version }) => {
      const run = endRun(view, work, version);
      if (run && work.written.length + work.removed.length > 0) view.put(leftoverTable, "", run.entries);
    },
    "search.reused": (view) => {
      view.put(tallyTable, "", { ...tallyOf(view), reuses: tallyOf(view).reuses + 1 });
      dropLeftover(view);
    },
    "search.cleared": (view, { removed }) => {
      const [head, run] = [headOf(view), view.get(runTable)];
      if (head) view.put(snapshots, keyOf(head.prefix), { ...head, entries: without(head.entries, removed) });
      if (run) view.put(runTable, "", { ...run, entries: without(run.entries, removed) });
      dropLeftover(view);
    },
    "search.placed": (view, { placement }) =>
      placement ? view.put(placementTable, "", placement) : view.remove(placementTable),
    "search.configured": (view, { settings }) =>
      view.put(searchSettingsTable, "", patched(view.get(searchSettingsTable) ?? {}, settings)),
    "generation.started": dropLeftover,
    "chat.forked": (view) => {
      view.remove(runTable);
      view.remove(tallyTable);
      dropLeftover(view);
    },
  },
};
