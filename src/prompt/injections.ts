import type { Role } from "../domain/message.js";
import { cached } from "./caches.js";
import type { Draft } from "./draft.js";
import type { Injection } from "./piece.js";
import type { Workspace } from "./workspace.js";

interface Cell {
  readonly depth: number;
  readonly order: number;
  readonly role: Role;
  readonly sources: string[];
  readonly prompts: string[];
  readonly others: string[];
}

/** The order that the note, depth prompts, the persona and lore have among a plan's prompts. */
const sharedOrder = 100;
const newestFirst: Record<Role, number> = { system: 0, user: 1, assistant: 2 };

/** One message for each depth, order and role, newest first. */
export function mergeInjections(workspace: Workspace, { prompts, injections }: Draft): Injection[] {
  const cells = new Map<string, Cell>();
  const cellAt = (depth: number, order: number, role: Role) =>
    cached(cells, `${depth} ${order} ${role}`, () => ({ depth, order, role, sources: [], prompts: [], others: [] }));

  for (const { place, role, sources, text } of prompts) {
    const filled = typeof place === "object" && workspace.fill(text);
    if (!filled) continue;
    const cell = cellAt(place.depth, place.order, role);
    cell.prompts.push(filled);
    cell.sources.push(...sources);
  }
  for (const { depth, role, sources, text } of injections) {
    const filled = workspace.fill(text);
    if (!filled || depth < 0 || !Number.isInteger(depth)) continue;
    const cell = cellAt(depth, sharedOrder, role);
    cell.others.push(filled.trim());
    cell.sources.push(...sources);
  }

  return [...cells.values()]
    .sort((a, b) => a.depth - b.depth || b.order - a.order || newestFirst[a.role] - newestFirst[b.role])
    .map(({ depth, role, sources, prompts, others }) => {
      const parts = [prompts.join("\n"), workspace.expand(others.join("\n"))].filter(Boolean);
      return { depth, role, sources, text: parts.map((part) => part.trim()).join("\n") };
    })
    .filter(({ text }) => text);
}
