import type { LoreTimer } from "../domain/lorebook.js";
import type { StoredWrite } from "../domain/stored-write.js";
import { type Projection, type Rows, table, type ViewDraft } from "./projection.js";

/** A variable's key, or null for the lore timers, which follow the same rule. */
export type Slot = string | null;

/** A write is named by its event's version; 0 is none. */
export type SlotRow = [slot: Slot, newest: number, live: number];

/** The writes of one event. They are live or not together. */
interface Batch {
  live: boolean;
  /** For each slot, the write before this one. */
  previous: [slot: Slot, version: number][];
}

/** The batches that live and die with each swipe of a message. Most messages need no row. */
interface SwipeBatches {
  selected: number;
  batches: [swipe: number, version: number][];
}

const slotTable = table<SlotRow[]>("slots");
const batchTable = table<Batch>("b");
const swipeTable = table<SwipeBatches>("m");
/** The version of the open generation's start. */
const pendingTable = table<number>("pending");
const noSlots: SlotRow[] = [];
const noBatches: SwipeBatches = { selected: 0, batches: [] };

export function slotsOf(view: Rows): readonly SlotRow[] {
  return view.get(slotTable) ?? noSlots;
}

function changeSlots(view: ViewDraft, change: (slots: Map<Slot, SlotRow>) => void): void {
  const slots = new Map(slotsOf(view).map((row) => [row[0], row]));
  change(slots);
  view.put(slotTable, "", [...slots.values()]);
}

/** Notes an event's writes, not yet live. */
function record(
  view: ViewDraft,
  { writes = [], timers }: { writes?: StoredWrite[]; timers?: LoreTimer[] },
  version: number,
): void {
  const written: Slot[] = [...writes.map(({ key }) => key), ...(timers ? [null] : [])];
  if (written.length === 0) return;
  changeSlots(view, (slots) => {
    const previous = written.map((slot): [Slot, number] => [slot, slots.get(slot)?.[1] ?? 0]);
    view.put(batchTable, String(version), { live: false, previous });
    for (const slot of written) slots.set(slot, [slot, version, slots.get(slot)?.[2] ?? 0]);
  });
}

function setLive(view: ViewDraft, version: number, live: boolean): void {
  const batch = view.get(batchTable, String(version));
  if (!batch || batch.live === live) return;
  view.put(batchTable, String(version), { ...batch, live });
  changeSlots(view, (slots) => {
    for (const [slot, previous] of batch.previous) {
      const [, newest, current] = slots.get(slot) as SlotRow;
      if (live) slots.set(slot, [slot, newest, Math.max(current, version)]);
      else if (current === version) slots.set(slot, [slot, newest, latestLive(view, slot, previous)]);
    }
  });
}

/** Each write to a slot, newest first. */
export function* writesTo(
  view: Rows,
  slot: Slot,
  from = slotsOf(view).find(([other]) => other === slot)?.[1] ?? 0,
): Generator<{ version: number; live: boolean }> {
  for (let version = from; version > 0; ) {
    const { live, previous } = view.require(batchTable, String(version));
    yield { version, live };
    version = previous.find(([other]) => other === slot)?.[1] ?? 0;
  }
}

function latestLive(view: Rows, slot: Slot, from: number): number {
  for (const { version, live } of writesTo(view, slot, from)) if (live) return version;
  return 0;
}

function attach(view: ViewDraft, messageId: string, swipe: number, version: number): void {
  if (!view.get(batchTable, String(version))) return;
  const { selected, batches } = view.get(swipeTable, messageId) ?? noBatches;
  view.put(swipeTable, messageId, { selected, batches: [...batches, [swipe, version]] });
  setLive(view, version, swipe === selected);
}

function select(view: ViewDraft, messageId: string, selected: number): void {
  const { batches } = view.get(swipeTable, messageId) ?? noBatches;
  view.put(swipeTable, messageId, { selected, batches });
  for (const [swipe, version] of batches) setLive(view, version, swipe === selected);
}

const noSwipe = -1;

/** The timeline rule: a slot's value is its latest live write. The view points at writes and holds no values. */
export const store: Projection = {
  name: "store",
  version: 1,
  streams: ["chat", "owner"],
  checkpointEvery: 64,
  on: {
    "store.written": (view, data, { version }) => {
      record(view, data, version);
      setLive(view, version, true);
    },
    "message.added": (view, data, { version }) => {
      const { id, swipeIndex = 0 } = data.message;
      if (swipeIndex !== 0) select(view, id, swipeIndex);
      record(view, data, version);
      attach(view, id, swipeIndex, version);
    },
    "swipe.added": (view, data, { version }) => {
      record(view, data, version);
      attach(view, data.messageId, data.swipe, version);
    },
    "swipe.selected": (view, { messageId, swipe }) => select(view, messageId, swipe),
    "message.deleted": (view, { messageId }) => {
      if (view.get(swipeTable, messageId)) select(view, messageId, noSwipe);
    },
    "generation.started": (view, data, { version }) => {
      record(view, data, version);
      view.put(pendingTable, "", version);
    },
    "generation.completed": (view, data, { version }) => {
      record(view, data, version);
      for (const batch of [view.require(pendingTable), version]) {
        if (data.writesBelongTo === "chat") setLive(view, batch, true);
        else if (data.writesBelongTo === "reply" && data.reply)
          attach(view, data.reply.messageId, data.reply.swipe, batch);
      }
    },
  },
};
