import type { Card } from "../domain/card.js";
import { cached } from "./caches.js";
import { type CardField, cardFields, cardItem, greetingItems, type Item } from "./item.js";
import { type Derived, joined, original, withText } from "./lineage.js";
import { admit } from "./sealed-text.js";
import type { Workspace } from "./workspace.js";

export type Field = CardField | "persona";

/** The fields that a group can join, with what `<FIELDNAME>` gives for each. */
const joinedFields = new Map<Field, string>([
  ["description", "Description"],
  ["personality", "Personality"],
  ["scenario", "Scenario"],
  ["examples", "Example Messages"],
]);

const trim = (text: string) => text.trim();
const nothing = joined([]);

export function withoutReturns<T extends Derived>(derived: T): T {
  return derived.text.includes("\r") ? withText(derived, derived.text.replaceAll("\r", "")) : derived;
}

/** The card's fields and the persona, each expanded when first asked for. Every pass has its own. */
export class CardFields {
  readonly #workspace: Workspace;
  #fields: Map<Field, Derived> | undefined;
  #greetings: { first?: Derived; alternates?: Derived[] } | undefined;

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  get(field: Field): Derived {
    this.#fields ??= new Map();
    return cached(this.#fields, field, () => this.#read(field));
  }

  /** For the side effects, which SillyTavern has in this order whether or not a field is sent. */
  expandAll(): void {
    for (const field of cardFields) {
      if (field === "scenario") this.get("persona");
      this.get(field);
    }
    this.greeting(0);
    this.greeting(1);
  }

  /** 0 is the first greeting. Asking for one alternate expands them all. */
  greeting(index: number): Derived | undefined {
    const { speaker } = this.#workspace.scene;
    const [first, ...alternates] = speaker ? greetingItems(speaker) : [];
    this.#greetings ??= {};
    if (index === 0) {
      this.#greetings.first ??= first && this.#expand(first);
      return this.#greetings.first;
    }
    this.#greetings.alternates ??= alternates.map((item) => this.#expand(item));
    return this.#greetings.alternates[index - 1];
  }

  /** The depth prompts that apply: the speaker's, or in a group that joins its cards, every unmuted member's. */
  depthPrompts(): { card: Card; prompt: Derived }[] {
    const { speaker } = this.#workspace.scene;
    const members = this.#joinedCards(false)
      ?.map((card) => ({ card, prompt: this.#expand(cardItem(card, "depthPrompt"), card.name) }))
      .filter(({ prompt }) => prompt.text);
    if (members?.length) return members;
    return speaker ? [{ card: speaker, prompt: this.get("depthPrompt") }] : [];
  }

  #read(field: Field): Derived {
    const { scene, guard } = this.#workspace;
    const { speaker, settings } = scene;
    if (field === "persona") {
      return this.#expandPlain(original({ kind: "persona", id: "persona" }, guard(scene.persona.description.trim())));
    }
    if (field === "systemPrompt" && !settings.preferCardPrompt) return nothing;
    if (field === "postHistoryInstructions" && !settings.preferCardInstructions) return nothing;

    const overrides: Partial<Record<Field, string>> = settings.overrides;
    const override = overrides[field];
    const label = joinedFields.get(field);
    const cards = label && this.#joinedCards(settings.group.cards === "all");
    const chosen = override ? this.#setting(`overrides.${field}`, admit(override.trim())) : nothing;
    if (cards) return chosen.text ? chosen : this.#join(cards, field, label);
    return override || !speaker ? chosen : this.#expand(cardItem(speaker, field));
  }

  #joinedCards(withMuted: boolean): Card[] | undefined {
    const { group, settings, speaker } = this.#workspace.scene;
    if (settings.group.cards === "speaker") return undefined;
    return group?.filter(({ card, muted }) => withMuted || !muted || card === speaker).map(({ card }) => card);
  }

  #join(cards: readonly Card[], field: CardField, label: string): Derived {
    const { joinPrefix, joinSuffix } = this.#workspace.scene.settings.group;
    const labelled = (text: string) => text.replace(/<FIELDNAME>/gi, label);
    const started = (text: string) => (field !== "examples" || text.startsWith("<START>") ? text : `<START>\n${text}`);
    const parts = cards.map((card) => {
      const item = cardItem(card, field);
      if (!item.text.trim()) return nothing;
      const prefix = this.#setting("group.joinPrefix", labelled(admit(joinPrefix)), card.name);
      const suffix = this.#setting("group.joinSuffix", labelled(admit(joinSuffix)), card.name);
      return joined([prefix, this.#expand(item, card.name, (text) => labelled(started(text.trim()))), suffix]);
    });
    return joined(
      parts.filter(({ text }) => text),
      "\n",
    );
  }

  #expand(item: Item, character?: string, shape = trim): Derived {
    const { text, expand } = this.#workspace.openItem(item, { character, withoutCard: true });
    return withoutReturns(expand(shape(text)));
  }

  #setting(id: string, text: string, character?: string): Derived {
    return this.#expandPlain(original({ kind: "setting", id }, text), character);
  }

  #expandPlain(working: Derived, character?: string): Derived {
    return withoutReturns(this.#workspace.expandPiece(working, { character, withoutCard: true }));
  }
}
