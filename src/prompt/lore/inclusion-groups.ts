import { cached } from "../caches.js";
import type { Dice } from "../dice.js";
import { byDescendingOrder, type Candidate } from "./catalogue.js";

interface Contest {
  readonly sticky: ReadonlySet<Candidate>;
  readonly cooldown: ReadonlySet<Candidate>;
  readonly active: readonly Candidate[];
  readonly scoringByDefault: boolean;
  readonly dice: Dice;
  score(candidate: Candidate): number;
  onLoss?: ((loser: Candidate, group: string, winners: readonly Candidate[]) => void) | undefined;
}

function groupsOf(candidates: readonly Candidate[]): Map<string, Candidate[]> {
  const groups = new Map<string, Candidate[]>();
  for (const candidate of candidates) {
    const names = candidate.entry.group ? candidate.entry.group.split(/,\s*/).filter(Boolean) : [];
    for (const name of names) cached(groups, name, () => []).push(candidate);
  }
  return groups;
}

function bestScoring(members: readonly Candidate[], { scoringByDefault, score }: Contest): readonly Candidate[] {
  const scored = members.map(({ entry }) => entry.groupScoring ?? scoringByDefault);
  if (!scored.includes(true)) return members;
  const scores = members.map(score);
  const best = scores.reduce((a, b) => Math.max(a, b));
  return members.filter((_, index) => !scored[index] || scores[index] === best);
}

function winnerOf(members: readonly Candidate[], dice: Dice): Candidate | undefined {
  if (members.length <= 1) return members[0];
  const [preferred] = members.filter(({ entry }) => entry.groupOverride).sort(byDescendingOrder);
  if (preferred) return preferred;
  let draw = dice.fraction() * members.reduce((sum, { entry }) => sum + entry.groupWeight, 0);
  return members.find(({ entry }) => {
    draw -= entry.groupWeight;
    return draw <= 0;
  });
}

function survivorsOf(
  name: string,
  members: readonly Candidate[],
  contest: Contest,
): readonly (Candidate | undefined)[] {
  const sticky = members.filter((member) => contest.sticky.has(member));
  if (sticky.length > 0) return sticky.filter((member) => !contest.cooldown.has(member));
  if (contest.active.some(({ entry }) => entry.group === name)) return [];
  return [winnerOf(bestScoring(members, contest), contest.dice)];
}

/** Leaves out the entries that lose in any of their inclusion groups. */
export function withoutLosers(candidates: readonly Candidate[], contest: Contest): Candidate[] {
  const losers = new Set<Candidate>();
  for (const [name, members] of groupsOf(candidates)) {
    const survivors = new Set(survivorsOf(name, members, contest));
    for (const member of members.filter((each) => !survivors.has(each))) {
      losers.add(member);
      const holds = (each: Candidate) => survivors.has(each) || (survivors.size === 0 && !members.includes(each));
      contest.onLoss?.(
        member,
        name,
        [...contest.active.filter(({ entry }) => entry.group === name), ...members].filter(holds),
      );
    }
  }
  return candidates.filter((candidate) => !losers.has(candidate));
}
