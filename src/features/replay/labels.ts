import type { Diagnostic } from "../../domain/diagnostic.js";
import type { SentHistory } from "../../domain/sent-history.js";
import { mapInSlices } from "../../domain/sliced-lists.js";
import { pause } from "../../domain/time-slice.js";
import type { Cause, Dependencies, Source, Span, Trace, TracedEntry, TracedMessage } from "../../domain/trace.js";
import type { Build } from "../../engine/generation/build.js";
import { type LeftOut, leftOutOf, unsentText } from "./left-out.js";
import { loreAccount, reasonText } from "./lore-reasons.js";
import { entryName, type Labelled, Names } from "./names.js";

export interface ExplainedSpan extends Omit<Span, "source" | "via"> {
  source: Labelled<Source>;
  via?: Labelled<Cause>[];
}

export interface ExplainedMessage extends Omit<TracedMessage, "spans"> {
  spans: ExplainedSpan[];
}

export interface ExplainedEntry extends TracedEntry {
  /** Its title; without one, its keys or its first words. */
  name: string;
  /** The reason and its details, in words. */
  because: string;
  /** `unsent` in words. */
  unsentBecause?: string;
  /** The answer had room only for the start of `text`. */
  textCut?: boolean;
}

export interface ExplainedPrompt extends Pick<Trace, "budget"> {
  history: SentHistory;
  messages: ExplainedMessage[];
  lore: ExplainedEntry[];
  /** In words: the tokens of lore that were sent, and how the lore budget's count comes to differ. */
  loreAccount: string;
  /** What the budgets cut, and the active entries, enabled prompts and summaries that were not sent. */
  leftOut: LeftOut[];
}

/** A prompt, with what only this folder needs to know of it. */
export interface Described<Prompt extends ExplainedPrompt = ExplainedPrompt> {
  prompt: Prompt;
  names: Names;
  dependencies: Dependencies;
}

/** Of all entries together. Each gets an equal share when they have more. */
const mostLoreCharacters = 1_000_000;

/** A traced build, with words for people beside its ids and codes. */
export async function described(
  { built, input, seen }: Build,
  diagnostics: readonly Diagnostic[] = built.diagnostics,
): Promise<Described> {
  const trace = built.trace as Trace;
  const { budget, dependencies } = trace;
  const names = await Names.of(input);
  await names.numberMessages(seen.messages, messagesNamed(trace));
  const label = ({ source, via, ...span }: Span): ExplainedSpan => ({
    ...span,
    source: { ...source, label: names.source(source) },
    ...(via && { via: via.map((cause) => ({ ...cause, label: names.cause(cause) })) }),
  });
  const messages: ExplainedMessage[] = [];
  for (const message of trace.messages) {
    messages.push({ ...message, spans: await mapInSlices(message.spans, label) });
  }
  const fits = trace.lore.reduce((sum, { text }) => sum + text.length, 0) <= mostLoreCharacters;
  const share = fits ? mostLoreCharacters : Math.floor(mostLoreCharacters / trace.lore.length);
  const lore: ExplainedEntry[] = [];
  for (const entry of trace.lore) {
    await pause();
    lore.push({
      ...entry,
      name: entryName(entry),
      because: reasonText(entry, budget.lore.overflowedBy, names),
      ...(entry.unsent && { unsentBecause: unsentText(entry, entry.unsent, diagnostics) }),
      ...(entry.text.length > share && { text: entry.text.slice(0, share).replace(/\p{Cs}$/u, ""), textCut: true }),
    });
  }
  const prompt = {
    messages,
    lore,
    budget,
    loreAccount: loreAccount(trace.lore, budget.lore),
    leftOut: leftOutOf(trace, input.memory?.notes ?? [], diagnostics, names),
    history: built.history,
  };
  return { prompt, names, dependencies };
}

function messagesNamed({ messages, lore, budget }: Trace): string[] {
  const sources = [
    ...messages.flatMap(({ spans }) => spans.map(({ source }) => source)),
    ...lore.flatMap(({ match, miss }) => [match, ...(miss?.near ?? [])].flatMap((found) => found?.where ?? [])),
  ];
  return [
    ...sources.flatMap(({ kind, id }) => (kind === "message" || kind === "recall" ? id : [])),
    ...budget.cuts.flatMap((cut) => (cut.kind === "history" ? cut.newestId : [])),
  ];
}
