import type { Entry, Lorebook } from "./lorebook.js";
import type { Plan } from "./plan.js";

/** A chat's `timedWorldInfo`: records that start and end near its last message, a few of them for edited entries. */
export function savedTimers({ dice }: Plan, books: Lorebook[], chatLength: number) {
  const candidates = books.flatMap(({ name, entries }) => entries.map((entry) => ({ name, entry })));
  const records = (kind: "sticky" | "cooldown") =>
    Object.fromEntries(
      candidates
        .filter(({ entry }) => !entry.content?.startsWith("@@") && dice.chance(entry[kind] ? 60 : 8))
        .map(({ name, entry }) => {
          const start = Math.max(0, chatLength + dice.int(-3, 1));
          const hash = dice.chance(88) ? entryHash(name, entry) : 1;
          return [`${name}.${entry.uid}`, { hash, start, end: start + dice.int(1, 6), protected: dice.chance(25) }];
        }),
    );
  return { sticky: records("sticky"), cooldown: records("cooldown") };
}

/** The public-domain cyrb53. It is kept apart from lorelog's own, so that a fault there cannot hide itself. */
function entryHash(world: string, { uid, ...fields }: Entry): number {
  const json = JSON.stringify({ uid, world, ...fields, content: fields.content ?? "", decorators: [] });
  const units = json.split("").map((unit) => unit.charCodeAt(0));
  const lane = (start: number, factor: number) => units.reduce((sum, unit) => Math.imul(sum ^ unit, factor), start);
  const mix = (a: number, b: number) => Math.imul(a ^ (a >>> 16), 2246822507) ^ Math.imul(b ^ (b >>> 13), 3266489909);
  const second = lane(0x41c6ce57, 1597334677);
  const low = mix(lane(0xdeadbeef, 2654435761), second);
  return 2 ** 32 * (mix(second, low) & 0x1fffff) + (low >>> 0);
}
