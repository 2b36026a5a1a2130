import type { Json } from "../index.js";

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString()} ${noun}${amount === 1 ? "" : "s"}`;
}

export function timeText(time: number): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

export function valueText(value: Json | undefined, longest = 200): string {
  const text = value === undefined ? "none" : JSON.stringify(value);
  return text.length > longest ? `${text.slice(0, longest)}…` : text;
}

/** A label as a heading: `the prompt "Main"` becomes `Prompt "Main"`. */
export function heading(label: string): string {
  return label.replace(/^(?:the|an?) (.)/, (_, first: string) => first.toUpperCase());
}
