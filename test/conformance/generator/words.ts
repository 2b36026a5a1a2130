import { type Plan, uses, vary } from "./plan.js";

// Texts, lore keys and regexes share a small vocabulary, so that they often meet.
const WORDS = ["storm", "lamp", "reef", "gull", "ore", "bell", "tide", "gate"];
const NEAR_MISSES = ["Storm", "LAMP", "more", "#gate", "reefs", "bell_2", "low tide", "gull's", "(ore)", "42", "$&"];
const UNICODE = ["灯塔", "去灯塔", "海", "🌊", "👩‍🚀", "café", "CAFÉ", "маяк", "İz", "e\u0301"];
const GAPS = ["\n", "\n\n", "\r\n", "  ", "\t", " \n ", "\u00a0", "\u3000", "\n\n\n", "\r", "\u2028", "\ufeff", ""];

export function word(plan: Plan): string {
  if (uses(plan, "unicode", 25)) return plan.dice.pick(UNICODE);
  return plan.dice.pick(plan.dice.chance(20) ? NEAR_MISSES : WORDS);
}

export function plainWord(plan: Plan): string {
  return plan.dice.pick(WORDS);
}

export function gap(plan: Plan): string {
  return vary(plan, "odd-space", 30, plan.dice.pick([" ", " ", " ", " ", " ", ", ", ". ", "\n"]), GAPS);
}

export function padded(plan: Plan, text: string): string {
  return `${vary(plan, "odd-space", 30, "", GAPS)}${text}${vary(plan, "odd-space", 30, "", GAPS)}`;
}
