import { override } from "./card.js";
import { type Character, type Plan, uses, vary } from "./plan.js";
import { examples, field, text } from "./text.js";
import { padded, word } from "./words.js";

export type Message = ReturnType<typeof message>;

export function makeMessages(plan: Plan): Message[] {
  const { dice, type } = plan;
  const needsReply = type === "swipe" || (type === "continue" && (plan.features.has("group") || dice.chance(80)));
  if (!needsReply && type !== "continue" && !plan.features.has("tight-budget") && dice.chance(12)) return [];
  const [min, max] = plan.features.has("tight-budget") ? [7, 12] : [1, 6];
  const messages = dice.list(min, max, (index) => anyMessage(plan, index));
  // Swiping needs a reply that is not the greeting. In a group, the last reply also names the speaker.
  return needsReply ? [...messages, reply(plan, messages.length, plan.speaker)] : messages;
}

function anyMessage(plan: Plan, index: number): Message {
  const { dice } = plan;
  const isUser = (index % 2 === 1) !== uses(plan, "odd-messages", 25);
  const usual = isUser ? message(plan, index, plan.user, true) : reply(plan, index, dice.pick(plan.cast));
  if (!uses(plan, "odd-messages", 40)) return usual;
  return dice.pick<Message>([
    { ...usual, is_system: true },
    { ...usual, is_system: true },
    { ...message(plan, index, "System", false), extra: { type: "narrator" }, force_avatar: "img/five.png" },
    { ...message(plan, index, "A Stranger", isUser), force_avatar: dice.maybe(70, "img/ai4.png") },
  ]);
}

function message(plan: Plan, index: number, name: string, isUser: boolean) {
  const { dice } = plan;
  const filler = plan.features.has("tight-budget") ? dice.list(0, 25, () => ` ${word(plan)}`).join("") : "";
  const prefix = vary(plan, "names", 8, "", [`${name}: `]);
  const optional: { extra?: object; force_avatar?: string; original_avatar?: string } = {
    extra: uses(plan, "missing-fields", 20) ? undefined : {},
  };
  return {
    name,
    is_user: isUser,
    is_system: false,
    send_date: new Date(Date.UTC(2024, 2, 1, 9, index)).toISOString(),
    mes: `${prefix}${field(plan, "chat", `m${index}`, plan.features.has("odd-messages") ? 90 : 100)}${filler}`,
    ...optional,
  };
}

function reply(plan: Plan, index: number, { name, stem }: Character): Message {
  const usual = message(plan, index, name, false);
  const earlier = plan.dice.list(0, 2, (swipe) => `swipe${swipe} ${word(plan)}`);
  return {
    ...usual,
    // The last swipe is the selected one, or else swiping would show the next and generate nothing.
    ...(uses(plan, "odd-messages", 40) && { swipes: [...earlier, usual.mes], swipe_id: earlier.length }),
    ...(uses(plan, "odd-messages", 40) && { extra: { reasoning: text(plan, "chat", "reasoning") } }),
    original_avatar: plan.features.has("group") ? `${stem}.png` : undefined,
  };
}

/** The chat's own replacements for the card's fields. */
export function chatOverrides(plan: Plan) {
  if (!uses(plan, "overrides", 40)) return {};
  return plan.dice.thinned(40, {
    scenario: field(plan, "card", "chat-scenario"),
    mes_example: examples(plan, "card", "chat-example"),
    system_prompt: override(plan, "chat-system"),
  });
}

export function makeTurns(plan: Plan) {
  if (!plan.features.has("turns")) return undefined;
  return plan.dice.list(1, 3, (index) => ({
    userMessage: field(plan, "typed", `typed${index}`, 92),
    reply: padded(plan, `reply${index} ${text(plan, "chat", "said")}`),
  }));
}

export function makeGeneration(plan: Plan) {
  const { type } = plan;
  return {
    type,
    userMessage: type === "normal" ? field(plan, "typed", "typed", 80) : undefined,
    quietPrompt: type === "quiet" ? field(plan, "typed", "quiet") : undefined,
  };
}
