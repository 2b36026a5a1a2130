import { addUsage, type ModelRun, type Usage } from "../domain/generation.js";
import { type Projection, table, type ViewDraft } from "./projection.js";

/** What was spent on one model through one connection. */
export interface ModelUsage extends Usage {
  connection?: string;
  model?: string;
  /** Generations and search runs, whatever their outcome. */
  calls: number;
}

export const usageTable = table<ModelUsage[]>("sums");

/** A host or a router can name any number of models; the rest share a row without names. */
const mostRows = 100;

export function withUsage(rows: readonly ModelUsage[], added: ModelUsage): ModelUsage[] {
  const { connection, model, calls, ...usage } = added;
  const index = rows.findIndex((row) => row.connection === connection && row.model === model);
  const row = rows[index];
  if (row) return rows.with(index, { ...row, ...addUsage(row, usage), calls: row.calls + calls });
  if (rows.length >= mostRows && (connection ?? model) !== undefined) return withUsage(rows, { ...usage, calls });
  return [...rows, added];
}

function count(view: ViewDraft, { run }: { run?: ModelRun }): void {
  if (!run) return;
  const { connection, model, usage = { input: 0, output: 0 } } = run;
  view.put(usageTable, "", withUsage(view.get(usageTable) ?? [], { connection, model, calls: 1, ...usage }));
}

export const usage: Projection = {
  name: "usage",
  version: 3,
  streams: ["chat"],
  checkpointEvery: 64,
  on: {
    "generation.completed": count,
    "generation.failed": count,
    "generation.cancelled": count,
    "search.completed": count,
    "search.abandoned": count,
    // The copied generations were paid for in the chat that they came from.
    "chat.forked": (view) => view.remove(usageTable),
  },
};
