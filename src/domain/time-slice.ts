import { performance } from "node:perf_hooks";
import { setImmediate, setTimeout } from "node:timers";
import { afterPromises, currentOwner, wakeAs } from "./current-owner.js";
import { isHeavy, takeContestedTime } from "./owner-load.js";

/**
 * How far into a round of the event loop work may go on, however many jobs there are. A turn takes some twenty rounds,
 * and may wait for a heavy owner's slice in each.
 */
const sliceMs = { heavy: 1, light: 8 };
/**
 * Beside light owners, heavy ones rest after their slice: until the event loop has been idle for as long as they took,
 * or at most for `longest` times that. So they get half of what is left over, and a fifth of the time at least.
 */
const rests = { longest: 4, mostTakenMs: 50 };

/** The jobs that wait, by owner. Owners take turns, so many jobs of one owner delay another no more than one does. */
const lines = new Map<string, (() => void)[]>();
let sliceStart: number | undefined;
let resting = false;

function mayRun(owner: string): boolean {
  const now = performance.now();
  if (sliceStart === undefined) {
    sliceStart = now;
    setImmediate(endSlice);
  }
  const spent = now - sliceStart;
  if (!resting && spent < sliceMs.heavy) return true;
  return spent < sliceMs.light && !isHeavy(owner);
}

function endSlice(): void {
  sliceStart = undefined;
  if (!resting) rest(Math.min(takeContestedTime(), rests.mostTakenMs));
  // A slice that nobody may use would keep the event loop from idling.
  if (!resting || [...lines.keys()].some((owner) => !isHeavy(owner))) resumeNext();
}

function rest(takenMs: number): void {
  if (takenMs === 0) return;
  const idleUntil = performance.nodeTiming.idleTime + takenMs;
  const end = performance.now() + takenMs * rests.longest;
  const look = () => {
    if (performance.nodeTiming.idleTime < idleUntil && performance.now() < end) return void setTimeout(look, 1);
    resting = false;
    // The job that has waited longest gets a whole slice, before another rest can begin.
    if (sliceStart !== undefined) sliceStart = performance.now();
    resumeNext();
  };
  resting = true;
  setTimeout(look, 1);
}

/** Resumes jobs one after the other for as long as the slice lasts, so that many short ones can share it. */
function resumeNext(): void {
  for (const [owner, line] of lines) {
    if (!mayRun(owner)) continue;
    const resume = line.shift() as () => void;
    lines.delete(owner);
    if (line.length > 0) lines.set(owner, line);
    wakeAs(owner, () => {
      resume();
      afterPromises(resumeNext);
    });
    return;
  }
}

/** Awaited between the steps of work that can be long. It gives a promise only when others must have their turn. */
export function pause(owner = currentOwner()): Promise<void> | undefined {
  if (mayRun(owner)) return undefined;
  const line = lines.get(owner) ?? [];
  lines.set(owner, line);
  return new Promise((resume) => line.push(resume));
}
