import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import type { Card } from "./card.js";
import type { Message } from "./chat.js";
import type { Lorebook } from "./lorebook.js";
import type { Plan } from "./plan.js";
import type { Preset } from "./preset.js";

const MESSAGE_OVERHEAD = 5;

interface Parts {
  preset: Preset;
  cards: Card[];
  books: Lorebook[];
  messages: Message[];
  /** Objects whose every string may be paid for before the history. */
  others: (object | undefined)[];
}

/** The preset's token limits. Tight ones hold every relative prompt, but seldom all the history and examples. */
export function tokenLimits(plan: Plan, parts: Parts) {
  const { dice } = plan;
  if (!plan.features.has("tight-budget")) {
    return { openai_max_context: dice.pick([8192, 16000]), openai_max_tokens: dice.pick([300, 50, undefined]) };
  }
  const response = 600;
  const history = cost(parts.messages.map(({ mes }) => mes));
  const room = mandatoryCost(plan, parts) + dice.int(0, Math.floor(history / 2));
  return { openai_max_context: response + room, openai_max_tokens: response };
}

/** An estimate from above: it counts texts that end up unused, and placeholders at their written length. */
function mandatoryCost(plan: Plan, { preset, cards, books, messages, others }: Parts): number {
  const { prompts, prompt_order, extensions, ...formats } = preset;
  const rewritable = [
    ...books.flatMap(({ entries }) => entries.filter(({ position = 0 }) => position < 4).map(({ content }) => content)),
    ...(plan.type === "continue" ? strings(messages.slice(-1).map(({ mes, extra }) => [mes, extra])) : []),
  ];
  const texts = [
    ...strings([formats, others]),
    ...prompts.map((prompt) => ("content" in prompt ? prompt.content : "")),
    ...cards.flatMap(({ data }) => [data.description, data.personality, data.scenario]),
    ...cards.flatMap(({ data }) => [data.system_prompt, data.post_history_instructions]),
  ];
  const total = cost(texts) + cost(rewritable) * (plan.features.has("regex") ? 3 : 1);
  // One of the personas has a name far longer than its placeholder.
  return total + 4 * countTokens(plan.user);
}

function strings(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(strings) : [];
}

function cost(texts: (string | undefined)[]): number {
  return texts.reduce((sum, text) => sum + (text ? countTokens(text) + MESSAGE_OVERHEAD : 0), 0);
}
