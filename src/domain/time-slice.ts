import { setImmediate } from "node:timers";
import { currentOwner, workFor } from "./current-owner.js";

/** All work that pauses shares this much of each round of the event loop, however many jobs there are. A turn takes a dozen rounds, and waits this long in each. */
const sliceMs = 1;
/** The jobs that wait, by owner. Owners take turns, so many jobs of one owner delay another no more than one does. */
const lines = new Map<string, (() => void)[]>();
let sliceStart: number | undefined;

function startSlice(): void {
  sliceStart = performance.now();
  setImmediate(() => (sliceStart = undefined));
}

function isSpent(): boolean {
  return sliceStart !== undefined && performance.now() - sliceStart >= sliceMs;
}

/** One call is due for each job that waits, so that many short jobs can share a slice. */
function resumeNext(): void {
  if (isSpent()) return void setImmediate(resumeNext);
  if (sliceStart === undefined) startSlice();
  const [[owner, line] = ["", []]] = lines;
  const resume = line.shift();
  lines.delete(owner);
  if (line.length > 0) lines.set(owner, line);
  workFor(owner);
  resume?.();
}

/** Awaited between the steps of work that can be long. It gives a promise only when others must have their turn. */
export function pause(owner = currentOwner()): Promise<void> | undefined {
  if (sliceStart === undefined) startSlice();
  if (!isSpent()) return undefined;
  const line = lines.get(owner) ?? [];
  lines.set(owner, line);
  setImmediate(resumeNext);
  return new Promise((resume) => line.push(resume));
}

/** `Array.map` for a list that can be long. */
export async function mapInSlices<Item, Result>(
  items: readonly Item[],
  map: (item: Item, index: number) => Result,
): Promise<Result[]> {
  const results: Result[] = [];
  for (const item of items) {
    results.push(map(item, results.length));
    const turn = pause();
    if (turn) await turn;
  }
  return results;
}
