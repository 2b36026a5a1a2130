import type { GenerationType } from "../../../domain/generation.js";
import type { Role } from "../../../domain/message.js";
import { mapInSlices } from "../../../domain/sliced-lists.js";
import type { Placement } from "./planner.js";
import { type Step, slotsFor } from "./stack-plan.js";

/** One prompt of a request, or a stand-in for what a chat brings. */
export interface PreviewRow {
  /** The plan entry's key. Absent for the history of a stack that has no marker for it. */
  key?: string;
  /** Its id in a build's diagnostics. */
  item: string;
  name: string;
  role?: Role;
  placement: Placement;
  /** What a chat puts here. */
  marker?: string;
  depth?: number;
  order?: number;
  /** As written: placeholders and macros need a chat. */
  text: string;
  tokens: number;
}

const oldestFirst: Record<Role, number> = { assistant: 0, user: 1, system: 2 };

/** In the order of the request. Prompts at a depth follow the row of the history that they go into. */
export async function previewRows(
  type: GenerationType,
  steps: readonly Step[],
  count: (text: string) => Promise<number>,
): Promise<PreviewRow[]> {
  const slots = (await slotsFor(type, steps)).filter(({ slot }) => slot.marker || slot.text.trim());
  const rows = await mapInSlices(
    slots,
    ({ slot: { id, role, marker, place, text }, step }): PreviewRow => ({
      key: step?.key,
      item: id,
      name: step?.fragment.name ?? "History",
      role: marker === "history" || marker === "examples" ? undefined : role,
      placement: step && !marker ? step.placement : "none",
      marker,
      ...(typeof place === "object" && place),
      text,
      tokens: 0,
    }),
  );
  for (const row of rows) row.tokens = await count(row.text);
  const rank = ({ role = "system" }: PreviewRow) => oldestFirst[role];
  const inChat = rows
    .filter(({ depth }) => depth !== undefined)
    .sort((a, b) => (b.depth ?? 0) - (a.depth ?? 0) || (a.order ?? 0) - (b.order ?? 0) || rank(a) - rank(b));
  return rows
    .filter(({ depth }) => depth === undefined)
    .flatMap((row) => (row.marker === "history" ? [row, ...inChat] : row));
}
