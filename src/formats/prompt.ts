import type { Json, JsonObject } from "../domain/json.js";
import type { PresetPrompt, PromptOrder } from "../domain/preset.js";
import { type Fields, numberOf, present, roleNumbers } from "./fields.js";
import { checkLimit } from "./limits.js";
import { decode, encode, type Mapping } from "./mapping.js";

/** The only order that SillyTavern reads. */
export const ACTIVE_ORDER = 100001;
const IN_CHAT = 1;

/** SillyTavern ignores an `id` field, so a prompt without `identifier` is a new one, whatever its `id` says. */
const unnamedId = (index: number) => `unnamed-${index + 1}`;

/** The context is the id that a prompt without one gets. */
const promptMapping: Mapping<PresetPrompt, string> = {
  read(source, fallbackId) {
    const id = source.text("identifier") ?? fallbackId;
    return present({
      id,
      name: source.text("name") ?? id,
      role: source.choice("role", roleNumbers),
      text: source.text("content") ?? "",
      marker: source.flag("marker") ?? false,
      builtIn: source.get("system_prompt") === false ? false : source.flag("system_prompt") || undefined,
      inChat: source.number("injection_position") === IN_CHAT,
      depth: source.number("injection_depth"),
      order: source.number("injection_order") ?? 100,
      triggers: source.texts("injection_trigger"),
      forbidOverrides: source.flag("forbid_overrides") ?? false,
    });
  },
  write: (prompt) =>
    present({
      identifier: prompt.id,
      name: prompt.name,
      system_prompt: prompt.builtIn,
      marker: prompt.marker,
      role: prompt.role,
      content: prompt.text,
      injection_position: prompt.inChat ? IN_CHAT : 0,
      injection_depth: prompt.depth,
      injection_order: prompt.order,
      injection_trigger: prompt.triggers,
      forbid_overrides: prompt.forbidOverrides,
    }),
};

export function decodePrompts(sources: readonly Fields[]): PresetPrompt[] {
  checkLimit("prompts", sources.length);
  return sources.map((source, index) => decode(promptMapping, source, unnamedId(index)));
}

export function encodePrompts(prompts: readonly PresetPrompt[], orders: readonly PromptOrder[]): JsonObject[] {
  // Once an order lists a prompt, the file must spell out its id.
  const listed = new Set(orders.flatMap((order) => order.entries.map((entry) => entry.promptId)));
  return prompts.map((prompt, index) => encode(promptMapping, prompt, listed.has(prompt.id) ? "" : unnamedId(index)));
}

const entryMapping: Mapping<PromptOrder["entries"][number]> = {
  read: (source) => ({ promptId: source.text("identifier") ?? "", enabled: source.flag("enabled") ?? false }),
  write: (entry) => ({ identifier: entry.promptId, enabled: entry.enabled }),
};

function decodeEntries(sources: readonly Fields[]): PromptOrder["entries"] {
  checkLimit("prompts", sources.length);
  return sources.map((source) => decode(entryMapping, source, undefined));
}

const encodeEntries = (order: PromptOrder) => order.entries.map((entry) => encode(entryMapping, entry, undefined));

const orderMapping: Mapping<PromptOrder> = {
  read: (source) =>
    present({ characterId: numberOf(source.get("character_id")), entries: decodeEntries(source.objects("order")) }),
  write: (order) => present({ character_id: order.characterId, order: encodeEntries(order) }),
};

export function decodeOrders(sources: readonly Fields[]): PromptOrder[] {
  if (sources[0]?.has("identifier")) return [{ entries: decodeEntries(sources) }];
  return sources.map((source) => decode(orderMapping, source, undefined));
}

export function encodeOrders(orders: readonly PromptOrder[]): Json[] {
  const [first] = orders;
  const isFlat = orders.length === 1 && first?.characterId === undefined && first?.entries.length;
  return isFlat ? encodeEntries(first) : orders.map((order) => encode(orderMapping, order, undefined));
}
