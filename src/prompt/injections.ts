import type { Role } from "../domain/message.js";
import { cached } from "./caches.js";
import type { Draft } from "./draft.js";
import { type Derived, joined, withText } from "./lineage.js";
import type { Injection } from "./piece.js";
import type { Workspace } from "./workspace.js";

interface Cell {
  readonly depth: number;
  readonly order: number;
  readonly role: Role;
  readonly sources: string[];
  readonly prompts: Derived[];
  readonly others: Derived[];
  reserved?: boolean;
}

/** The order that the note, depth prompts, the persona and lore have among a plan's prompts. */
const sharedOrder = 100;
const newestFirst: Record<Role, number> = { system: 0, user: 1, assistant: 2 };

function trimmed(part: Derived): Derived {
  return withText(part, part.text.trim());
}

/** One message for each depth, order and role, newest first. */
export function mergeInjections(workspace: Workspace, { prompts, injections }: Draft): Injection[] {
  const cells = new Map<string, Cell>();
  const cellAt = (depth: number, order: number, role: Role) =>
    cached(cells, `${depth} ${order} ${role}`, () => ({ depth, order, role, sources: [], prompts: [], others: [] }));

  for (const prompt of prompts) {
    const { place, role, sources } = prompt;
    if (typeof place !== "object") continue;
    const filled = workspace.fill(prompt);
    if (!filled.text) continue;
    const cell = cellAt(place.depth, place.order, role);
    cell.prompts.push(filled);
    cell.sources.push(...sources);
  }
  for (const injection of injections) {
    const { depth, role, sources } = injection;
    const filled = workspace.fill(injection);
    if (!filled.text || depth < 0 || !Number.isInteger(depth)) continue;
    const cell = cellAt(depth, sharedOrder, role);
    cell.others.push(trimmed(filled));
    cell.reserved ||= injection.reserved;
    cell.sources.push(...sources);
  }

  return [...cells.values()]
    .sort((a, b) => a.depth - b.depth || b.order - a.order || newestFirst[a.role] - newestFirst[b.role])
    .map(({ depth, role, sources, prompts, others, reserved }) => {
      const parts = [joined(prompts, "\n"), workspace.expandPiece(joined(others, "\n"))].filter(({ text }) => text);
      return { depth, role, sources, reserved, ...joined(parts.map(trimmed), "\n") };
    })
    .filter(({ text }) => text);
}
