import { placeholder } from "./placeholders.js";
import { type Place, type Plan, uses, vary } from "./plan.js";
import { gap, padded, word } from "./words.js";

/** A short text. It usually holds its label, which shows where a part of the prompt came from. */
export function text(plan: Plan, place: Place, label: string, maxPieces = 3): string {
  const { dice } = plan;
  const density = plan.writers.includes(place) ? 50 : 25;
  const pieces = dice.list(1, maxPieces, () => (dice.chance(density) ? placeholder(plan, place) : word(plan)));
  if (dice.chance(93)) pieces.splice(dice.chance(80) ? 0 : pieces.length, 0, label);
  const joined = pieces.reduce((all, piece) => `${all}${gap(plan)}${piece}`);
  return padded(plan, joined);
}

/** A text that may also be empty or only white space. */
export function field(plan: Plan, place: Place, label: string, filledPercent = 90): string {
  return plan.dice.chance(filledPercent) ? text(plan, place, label) : vary(plan, "odd-space", 30, "", [" ", "\r\n"]);
}

/** Example dialogue, tidy or not. */
export function examples(plan: Plan, place: Place, label: string): string {
  const { dice } = plan;
  const speakers = ["{{user}}: ", "{{char}}: ", "{{user}}: ", "{{char}}: ", `${plan.user}:`, "<BOT>: ", ""];
  const strays = [...plan.cast.map(({ name }) => `${name}: `), " {{char}}: ", "{{user}} : ", "Stranger: "];
  const line = () => `${dice.pick(dice.chance(85) ? speakers : strays)}${text(plan, place, label, 2)}`;
  const heading = () => dice.pick(["<START>", "<START>", "<START>", "<start>", "<START> x", ""]);
  const lines = dice.list(1, 3, () => [heading(), ...dice.list(dice.chance(10) ? 0 : 1, 3, line)]).flat();
  return padded(plan, lines.join(uses(plan, "odd-space", 40) ? "\r\n" : "\n"));
}
