/**
 * An owner is heavy when it has had this much of the event loop in the last window or two, and this part of what the
 * heaviest has had. A turn takes 10 to 20 ms, and may be charged a collection of garbage on top.
 */
const heavy = { leastMs: 250, leastPart: 1 / 4 };
const windowSeconds = 4;
/** A light owner counts as at work for this long. */
const presenceSeconds = 1;

const newWindow = (start: number) => ({ start, most: 0, ms: new Map<string, number>() });
let [recent, earlier] = [newWindow(0), newWindow(0)];
let lastLight = { owner: "", at: Number.NEGATIVE_INFINITY };
let heavyTime = 0;

function advance(): void {
  const now = process.uptime();
  const age = now - recent.start;
  if (age >= windowSeconds) [earlier, recent] = [age < 2 * windowSeconds ? recent : newWindow(0), newWindow(now)];
}

export function isHeavy(owner: string): boolean {
  const load = (recent.ms.get(owner) ?? 0) + (earlier.ms.get(owner) ?? 0);
  return load > Math.max(heavy.leastMs, (recent.most + earlier.most) * heavy.leastPart);
}

export function chargeOwner(owner: string, ms: number): void {
  advance();
  const sum = (recent.ms.get(owner) ?? 0) + ms;
  recent.ms.set(owner, sum);
  recent.most = Math.max(recent.most, sum);
  if (isHeavy(owner)) heavyTime += ms;
  else if (owner !== "") lastLight = { owner, at: process.uptime() };
}

/** The time that heavy owners have taken since this was last asked; 0 unless a light owner is at work too. */
export function takeContestedTime(): number {
  const ms = heavyTime;
  heavyTime = 0;
  return process.uptime() - lastLight.at < presenceSeconds && !isHeavy(lastLight.owner) ? ms : 0;
}
