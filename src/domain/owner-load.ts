/**
 * An owner is heavy when it has had this much of the event loop in the last window or two, and this part of what the
 * heaviest has had. A turn takes 10 to 20 ms.
 */
const heavy = { leastMs: 100, leastPart: 1 / 4 };
const windowMs = 4000;
/** A light owner counts as at work for this long. */
const presenceMs = 1000;

const newWindow = (start: number) => ({ start, most: 0, ms: new Map<string, number>() });
let [recent, earlier] = [newWindow(0), newWindow(0)];
let lastLight = { owner: "", at: Number.NEGATIVE_INFINITY };
let heavyTime = 0;

function advance(now: number): void {
  const age = now - recent.start;
  if (age >= windowMs) [earlier, recent] = [age < 2 * windowMs ? recent : newWindow(0), newWindow(now)];
}

export function isHeavy(owner: string, now: number): boolean {
  advance(now);
  const load = (recent.ms.get(owner) ?? 0) + (earlier.ms.get(owner) ?? 0);
  return load > Math.max(heavy.leastMs, (recent.most + earlier.most) * heavy.leastPart);
}

export function chargeOwner(owner: string, ms: number, now: number): void {
  advance(now);
  const sum = (recent.ms.get(owner) ?? 0) + ms;
  recent.ms.set(owner, sum);
  recent.most = Math.max(recent.most, sum);
  if (isHeavy(owner, now)) heavyTime += ms;
  else if (owner !== "") lastLight = { owner, at: now };
}

/** The time that heavy owners have taken since this was last asked; 0 unless a light owner is at work too. */
export function takeContestedTime(now: number): number {
  const ms = heavyTime;
  heavyTime = 0;
  return now - lastLight.at < presenceMs && !isHeavy(lastLight.owner, now) ? ms : 0;
}
