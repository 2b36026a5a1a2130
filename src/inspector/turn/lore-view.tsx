import { useState } from "preact/hooks";
import type { ExplainedEntry } from "../../index.js";
import { Empty } from "../notices.js";
import { Table } from "../table.js";

const mostRows = 200;

/** Active entries first, then those that came close, then the rest. */
function rank({ active, reason }: ExplainedEntry): number {
  return active ? 0 : reason === "no-match" || reason === "disabled" ? 2 : 1;
}

export function LoreView({ lore }: { lore: ExplainedEntry[] }) {
  const [filter, setFilter] = useState("");
  if (lore.length === 0)
    return <Empty title="No lorebook took part">Bind one to the chat, or link one to its card.</Empty>;
  const matching = lore
    .filter(({ id, title, reason, because }) => `${id} ${title} ${reason} ${because}`.toLowerCase().includes(filter))
    .sort((a, b) => rank(a) - rank(b));
  return (
    <>
      <div class="row">
        <h3 class="grow">
          {lore.filter(({ active }) => active).length} of {lore.length.toLocaleString()} entries were active
        </h3>
        <input
          type="search"
          aria-label="Filter entries"
          placeholder="Filter entries"
          onInput={(event) => setFilter(event.currentTarget.value.toLowerCase())}
        />
      </div>
      <Table
        head={["Entry", "Result", "Because", "Tokens"]}
        rows={matching.slice(0, mostRows).map((entry) => [
          <>
            <strong>{entry.title || "Untitled"}</strong>
            <div class="dim">{entry.id}</div>
          </>,
          <span key="reason" class={`pill ${["good", "warn", ""][rank(entry)]}`}>
            {entry.active ? "in" : "out"} · {entry.reason}
          </span>,
          entry.because,
          entry.tokens,
        ])}
      />
      {matching.length === 0 && <p class="dim">No entry holds that text. Try part of a title or a reason.</p>}
      {matching.length > mostRows && <p class="dim">Filter to see the other {matching.length - mostRows}.</p>}
    </>
  );
}
