import { floor, imul, isArray, isSafeInteger, RealTypeError } from "./intrinsics.js";

const maxDice = 10_000;
let randomState = 0;

export function seedRandom(seed: number): void {
  randomState = seed | 0;
}

/** SplitMix32. Recorded generations replay through it, so its output must never change. */
export function random(): number {
  randomState = (randomState + 0x9e3779b9) | 0;
  let bits = imul(randomState ^ (randomState >>> 16), 0x21f0aaad);
  bits = imul(bits ^ (bits >>> 15), 0x735a2d97);
  return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
}

export function pick(...given: unknown[]): unknown {
  if (given.length === 0) return random();
  const first = given[0];
  if (given.length === 1 && isArray(first)) return first[floor(random() * first.length)];
  const min = given.length === 1 ? 0 : numberOf(first);
  const max = numberOf(given[given.length - 1]);
  if (given.length > 2 || !isSafeInteger(min) || !isSafeInteger(max) || min > max) {
    throw new RealTypeError(
      "rand takes a list, or whole numbers with the smaller first: rand(list), rand(6), rand(1, 6)",
    );
  }
  return min + floor(random() * (max - min + 1));
}

export function roll(first: unknown, sides?: unknown): number {
  if (sides !== undefined) return rollDice(numberOf(first), numberOf(sides));
  if (typeof first !== "string" || isSafeInteger(numberOf(first))) return rollDice(1, numberOf(first));

  const term = /\s*([-+]?)\s*(?:(\d*)d(\d+|%)|(\d+))\s*/iy;
  let total = 0;
  do {
    const isFirst = term.lastIndex === 0;
    const match = term.exec(first);
    if (!match || !(isFirst || match[1])) throw badDice();
    const value = match[4] ? +match[4] : rollDice(+(match[2] || 1), match[3] === "%" ? 100 : numberOf(match[3]));
    total += match[1] === "-" ? -value : value;
  } while (term.lastIndex < first.length);
  return total;
}

export function happens(probability: unknown): boolean {
  const value = numberOf(probability);
  if (!(value <= 0 || value > 0))
    throw new RealTypeError("chance takes a percentage or a fraction: chance(30), chance(0.3)");
  return random() < (value < 1 ? value : value / 100);
}

function rollDice(count: number, sides: number): number {
  if (!isSafeInteger(count) || !isSafeInteger(sides) || count < 0 || count > maxDice || sides < 1 || sides > 1e9) {
    throw badDice();
  }
  let total = count;
  for (let die = 0; die < count; die++) total += floor(random() * sides);
  return total;
}

function badDice(): Error {
  return new RealTypeError(
    `dice takes up to ${maxDice} dice of 1 to 1000000000 sides, as dice("2d6+1"), dice(20) or dice(2, 6)`,
  );
}

/** Placeholders and `{{setvar}}` give numbers as text. */
function numberOf(value: unknown): number {
  if (typeof value === "string" && value !== "") return +value;
  return typeof value === "number" ? value : Number.NaN;
}
