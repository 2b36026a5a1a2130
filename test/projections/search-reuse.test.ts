import { expect, test } from "vitest";
import type { NewEvent } from "../../src/events/catalogue.js";
import type { RecordedEvent } from "../../src/events/log.js";
import { reduce, ViewDraft } from "../../src/projections/projection.js";
import { headOf, reasonToSearch, searchReuse } from "../../src/projections/search-reuse.js";

/** Rows in a map, which counts how often they are read or written. */
class CountingView extends ViewDraft {
  touches = 0;
  #version = 0;
  readonly #rows = new Map<string, unknown>();

  row(address: string): unknown {
    this.touches++;
    return this.#rows.get(address);
  }

  protected setRow(address: string, row: unknown): void {
    this.touches++;
    this.#rows.set(address, row);
  }

  apply(...events: NewEvent[]): void {
    for (const event of events) {
      reduce(searchReuse, this, { ...event, stream: "chat-1", version: ++this.#version, time: 0 } as RecordedEvent);
    }
  }
}

const added = (id: string, role: "user" | "assistant", text = id): NewEvent => ({
  type: "message.added",
  data: { message: { id, role, name: role, swipes: [text] } },
});
const edited = (messageId: string, content: string): NewEvent => ({
  type: "message.edited",
  data: { messageId, swipe: 0, content },
});
const searched = (anchor: string): NewEvent[] => [
  { type: "search.started", data: { id: anchor, anchor, reason: "new_turn", expiresAt: 1 } },
  { type: "search.completed", data: { id: anchor, written: [], removed: [], calls: [], summary: "" } },
];
const searchedTurn = (n: number) => [added(`U${n}`, "user"), ...searched(`U${n}`), added(`A${n}`, "assistant")];

function costsAt(turns: number): number[] {
  const view = new CountingView();
  for (let n = 1; n < turns; n++) view.apply(...searchedTurn(n));
  const last = `U${turns}`;
  const steps = [
    () => view.apply(...searchedTurn(turns)),
    () => expect(reasonToSearch(view, "swipe", last)).toBeUndefined(),
    () => view.apply(edited(last, "other")),
    () => expect(reasonToSearch(view, "swipe", last)).toBe("history_changed"),
    () => view.apply(edited(last, last)),
    () => view.apply({ type: "message.deleted", data: { messageId: `A${turns - 2}` } }),
  ];
  return steps.map((step) => {
    view.touches = 0;
    step();
    return view.touches;
  });
}

test("a turn, a decision and a recent edit touch as many rows at 10,000 messages as at 20", () => {
  expect(costsAt(5000)).toEqual(costsAt(10));
});

test("a text is the same whether it was continued or written at once", () => {
  const view = new CountingView();
  const continued = (content: string): NewEvent => ({
    type: "message.continued",
    data: { messageId: "A", swipe: 0, content },
  });
  view.apply(
    added("A", "assistant", "wave \ud83c"),
    continued("\udf0a"),
    continued(""),
    added("U", "user"),
    ...searched("U"),
  );
  view.apply(edited("A", "calm"));
  expect(headOf(view)).toBeUndefined();
  view.apply(edited("A", "wave 🌊"));
  expect(headOf(view)?.anchor).toBe("U");
});
