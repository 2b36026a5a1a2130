import { deflateSync } from "node:zlib";
import { encode as textChunk } from "png-chunk-text";
import encodeChunks from "png-chunks-encode";
import { embeddedBook, type Lorebook } from "./lorebook.js";
import { type Character, type Plan, sparse, uses } from "./plan.js";
import { depth, ROLES } from "./preset.js";
import { regexScripts } from "./regex-scripts.js";
import { examples, field, text } from "./text.js";

export interface CardLore {
  embedded?: Lorebook;
  /** The name of a book that has a file of its own. */
  linked?: string;
}

export type Card = ReturnType<typeof makeCard>;

export function makeCard(plan: Plan, { name, stem }: Character, lore: CardLore) {
  const { dice } = plan;
  const data = {
    name,
    ...sparse(plan, 20, { ...basicFields(plan, stem), ...laterFields(plan, stem) }),
    character_book: lore.embedded && embeddedBook(plan, lore.embedded),
    extensions: {
      world: lore.linked,
      depth_prompt: uses(plan, "injections", 55) ? depthPrompt(plan, stem) : undefined,
      regex_scripts: regexScripts(plan, "rc"),
    },
  };
  const version = dice.pick(lore.embedded || lore.linked ? [2, 3] : [1, 2, 2, 2, 3, 3, 3]);
  const staleCopies = dice.chance(20) ? { name, description: "stale", scenario: "stale" } : {};
  const json =
    version === 1 ? data : { ...staleCopies, spec: `chara_card_v${version}`, spec_version: `${version}.0`, data };
  const isPng = dice.chance(12);
  return {
    data,
    file: `${stem}.${isPng ? "png" : "json"}`,
    content: isPng
      ? png(version === 3 ? { chara: { name, description: "stale" }, ccv3: json } : { chara: json })
      : json,
  };
}

function basicFields(plan: Plan, stem: string) {
  return {
    description: field(plan, "card", `${stem}-description`),
    personality: field(plan, "card", `${stem}-personality`, 55),
    scenario: field(plan, "card", `${stem}-scenario`, 55),
    first_mes: field(plan, "greeting", `${stem}-greeting`, 80),
    mes_example: uses(plan, "examples", 85) ? examples(plan, "card", `${stem}-example`) : "",
    creator_notes: field(plan, "card", `${stem}-notes`, 30),
  };
}

function laterFields(plan: Plan, stem: string) {
  const { dice } = plan;
  // A new group chat draws one of each member's greetings.
  const alternates = plan.features.has("group") ? 0 : 2;
  return {
    system_prompt: override(plan, `${stem}-system`),
    post_history_instructions: override(plan, `${stem}-post`),
    alternate_greetings: dice.list(0, alternates, (index) => field(plan, "greeting", `alternate${index}`)),
    character_version: dice.pick(["", "1.2"]),
    nickname: dice.maybe(15, "Nickname"),
  };
}

export function override(plan: Plan, label: string): string {
  if (!uses(plan, "overrides", 70)) return "";
  const own = field(plan, "card", label);
  return plan.dice.pick([own, `{{original}} ${own}`, `${own}\n{{Original}}|{{original}}`]);
}

function depthPrompt(plan: Plan, stem: string) {
  const placement = sparse(plan, 40, { depth: depth(plan), role: plan.dice.pick(ROLES) });
  return { prompt: text(plan, "card", `${stem}-depth`), ...placement };
}

/** One grey pixel that carries the cards. */
function png(cards: Record<string, object>): Uint8Array {
  const base64 = (card: object) => Buffer.from(JSON.stringify(card)).toString("base64");
  return encodeChunks([
    { name: "IHDR", data: Uint8Array.of(0, 0, 0, 1, 0, 0, 0, 1, 8, 0, 0, 0, 0) },
    { name: "IDAT", data: deflateSync(Uint8Array.of(0, 128)) },
    ...Object.entries(cards).map(([keyword, card]) => textChunk(keyword, base64(card))),
    { name: "IEND", data: new Uint8Array() },
  ]);
}
