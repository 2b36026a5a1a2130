import type { Cause, Source, Span, Trace, TracedEntry, TracedMessage } from "../../domain/trace.js";
import { regexScriptsOf } from "../scene.js";
import type { Turn } from "../turn.js";

/** `label` names it for people, as in `the lore entry "Dragons"`. */
export type Labelled<T> = T & { label: string };

export interface ExplainedSpan extends Omit<Span, "source" | "via"> {
  source: Labelled<Source>;
  via?: Labelled<Cause>[];
}

export interface ExplainedMessage extends Omit<TracedMessage, "spans"> {
  spans: ExplainedSpan[];
}

export interface ExplainedEntry extends TracedEntry {
  /** The reason and its details, in words. */
  because: string;
}

export interface ExplainedPrompt extends Pick<Trace, "budget"> {
  messages: ExplainedMessage[];
  lore: ExplainedEntry[];
}

/** A traced build, with names in place of ids that mean nothing to people. */
export async function labelled(turn: Turn): Promise<ExplainedPrompt> {
  const trace = turn.built.trace as Trace;
  const nameOf = await sourceNamer(turn, trace);
  const regexes = new Map(regexScriptsOf(turn.cast).flatMap((scripts) => scripts.map(({ id, name }) => [id, name])));
  const causeNames: Record<Cause["kind"], (id: string) => string> = {
    placeholder: (id) => id,
    macro: () => "a <% %> macro",
    regex: (id) => `the regex script "${regexes.get(id) || id}"`,
  };
  const label = ({ source, via, ...span }: Span): ExplainedSpan => ({
    ...span,
    source: { ...source, label: nameOf(source) },
    ...(via && { via: via.map((cause) => ({ ...cause, label: causeNames[cause.kind](cause.id) })) }),
  });
  return {
    messages: trace.messages.map((message) => ({ ...message, spans: message.spans.map(label) })),
    lore: trace.lore.map((entry) => ({ ...entry, because: reasonText(entry, nameOf) })),
    budget: trace.budget,
  };
}

async function sourceNamer({ cast, seen }: Turn, trace: Trace): Promise<(source: Source) => string> {
  const { preset } = cast.setup.bindings;
  const prompts = preset ? (await cast.shelf.asset("preset", preset)).prompts : [];
  const promptNames = new Map(prompts.map(({ id, name }) => [id, name]));
  const titles = new Map(trace.lore.map(({ id, title }) => [id, title]));
  const sources = [
    ...trace.messages.flatMap(({ spans }) => spans.map(({ source }) => source)),
    ...trace.lore.flatMap(({ match }) => match?.where ?? []),
  ];
  const speakers = new Map<string, string | undefined>();
  for (const { kind, id } of sources) if (kind === "message") speakers.set(id, (await seen.messages.get(id))?.name);
  const names: Record<Source["kind"], (id: string) => string> = {
    prompt: (id) => `the prompt "${promptNames.get(id) || id}"`,
    card: (id) => `the card field ${id}`,
    persona: () => "the persona",
    note: () => "the author's note",
    lore: (id) => `the lore entry "${titles.get(id) || id}"`,
    web: (id) => `the search result "${titles.get(id) || id}"`,
    message: (id) => (speakers.get(id) ? `${speakers.get(id)}'s message ${id}` : `the message ${id}`),
    setting: (id) => `the setting ${id}`,
    request: () => "the quiet prompt",
    layout: (id) => `the builder's ${id}`,
  };
  return ({ kind, id }) => names[kind](id);
}

function reasonText({ reason, match, lostTo, until }: TracedEntry, nameOf: (source: Source) => string): string {
  const found = match ? `"${match.key}" is in ${nameOf(match.where)}` : "a key matched";
  const though = match ? `, though ${found}` : "";
  const end = until === undefined ? "" : ` until the chat has ${until} messages`;
  const winners = lostTo?.winners.map((id) => nameOf({ kind: "lore", id })).join(" and ");
  const texts: Record<TracedEntry["reason"], string> = {
    constant: "it is constant",
    forced: "it is forced by @@activate",
    sticky: `it is sticky${end}`,
    key: found,
    recursion: `by recursion: ${found}`,
    disabled: "it is disabled",
    filtered: "it is not for this character or type of generation",
    delay: `it is delayed${end}`,
    cooldown: `it is cooling down${end}`,
    "awaits-recursion": "it waits for a recursion pass that did not come",
    "no-match": "none of its keys is in the scanned text",
    "secondary-keys": `its secondary keys said no${though}`,
    "lost-group": `it lost the group "${lostTo?.group}" to ${winners}${though}`,
    "lost-roll": `it lost its probability roll${though}`,
    "over-budget": `the lore budget was spent${though}`,
  };
  return texts[reason];
}
