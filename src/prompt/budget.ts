import { LorelogError } from "../domain/errors.js";
import type { PromptMessage } from "../domain/generation.js";
import type { Role } from "../domain/message.js";
import type { Draft } from "./draft.js";
import { exampleBlocks, exampleMessages } from "./examples.js";
import type { HistoryWindow, Line } from "./history-window.js";
import { mergeInjections } from "./injections.js";
import type { Injection } from "./piece.js";
import { admit } from "./sealed-text.js";
import type { TokenCounter } from "./token-counter.js";
import type { Workspace } from "./workspace.js";

export interface Filled {
  /** Empty ones too, since they keep system messages apart. */
  readonly messages: PromptMessage[];
  /** Headings, which are never joined to their neighbours. */
  readonly apart: ReadonlySet<PromptMessage>;
  readonly historyCount: number;
  readonly tokens: number;
}

/** The state of the budget after one message of the history. */
interface Mark {
  readonly length: number;
  readonly left: number;
}

/** How many more messages to drop. A step that would take more than half of those that fit is halved. */
function stepSurplus(dropped: number, fitting: number, step: number): number {
  const surplus = (step - (dropped % step)) % step;
  return surplus <= fitting / 2 ? surplus : stepSurplus(dropped, fitting, Math.ceil(step / 2));
}

/** What priming the reply costs. */
const replyOverhead = 3;

/** Fills the context: first what must be sent, then the history from its end, then the examples. */
export class Budget {
  readonly #workspace: Workspace;
  readonly #window: HistoryWindow;
  readonly #counter: TokenCounter;
  readonly #draft: Draft;
  readonly #total: number;
  readonly #apart = new Set<PromptMessage>();
  #left: number;
  #historyCount = 0;
  #stepped = false;

  constructor(workspace: Workspace, window: HistoryWindow, counter: TokenCounter, draft: Draft) {
    const { maxContext, maxResponse } = workspace.scene.plan;
    this.#workspace = workspace;
    this.#window = window;
    this.#counter = counter;
    this.#draft = draft;
    this.#total = maxContext - maxResponse;
    this.#left = this.#total - replyOverhead;
  }

  async fill(): Promise<Filled> {
    const { scene } = this.#workspace;
    const relative = this.#draft.prompts.filter(({ place }) => place === "relative");
    const has = (marker: string) => relative.some((prompt) => prompt.marker === marker);
    const sections = relative.map(({ marker, role, text, sources }) =>
      marker === "history" || marker === "examples" ? marker : [this.#require(role, text, sources[0] ?? marker ?? "")],
    );
    const instruction = this.#require("system", this.#draft.instruction, `${this.#workspace.type} prompt`);
    const prefill = this.#prefill();
    const injections = mergeInjections(this.#workspace, this.#draft);

    const pinned = has("examples") && scene.settings.examples === "pinned" ? this.#examples() : undefined;
    const { history = [], ending = [] } = has("history") ? await this.#chat(injections, prefill.length) : {};
    // Examples that came and went with the room left would change the prefix that a step is meant to keep.
    const examples = pinned ?? (has("examples") && !this.#stepped ? this.#examples() : []);

    const parts = sections.map((section) => (typeof section === "string" ? { history, examples }[section] : section));
    return {
      messages: ([] as PromptMessage[]).concat(...parts, ending, instruction, prefill),
      apart: this.#apart,
      historyCount: this.#historyCount,
      tokens: this.#total - this.#left,
    };
  }

  #prefill(): PromptMessage[] {
    const [last] = this.#window.lines;
    if (this.#workspace.type !== "continue" || !this.#workspace.scene.plan.continuePrefill || !last) return [];
    this.#historyCount++;
    return [this.#pay(this.#window.send(last, { asStored: true }).message, "continued message")];
  }

  /** The history with its headings and injections, and what a continuation moves to the end of the prompt. */
  async #chat(injections: readonly Injection[], taken: number) {
    const workspace = this.#workspace;
    const { plan, group } = workspace.scene;
    const opening = workspace.expand(admit(group ? plan.texts.newGroupChat : plan.texts.newChat));
    const heading = this.#require("system", opening, "new chat prompt");
    const nudge = this.#require("system", this.#draft.groupNudge, "group nudge");
    this.#apart.add(heading).add(nudge);

    const continued = workspace.type === "continue" && !plan.continuePrefill ? this.#window.lines[0] : undefined;
    const ending = continued ? this.#continuation(continued) : [];
    // Depths count the continued message unless it is a prefill.
    const start = taken + (continued ? 1 : 0);
    const [injected] = injections;
    const line = this.#window.lines[start];
    const newestRole = injected && (!line || injected.depth <= start - taken) ? injected.role : line?.stored.role;
    const filler = newestRole === "assistant" ? plan.texts.sendIfEmpty : "";
    const closing = filler
      ? [{ role: "user" as const, content: filler }].filter((message) => this.#offer([message]))
      : [];

    const body = await this.#newestFirst(injections, start, taken);
    return { history: [heading].concat(body.reverse(), closing, nudge), ending };
  }

  #continuation(line: Line): PromptMessage[] {
    const workspace = this.#workspace;
    const locals = new Map([["lastchatmessage", () => workspace.guard(line.text.trim())]]);
    const nudge = workspace.expand(admit(workspace.scene.plan.texts.continueNudge), { locals });
    this.#historyCount++;
    return [
      this.#pay(this.#window.send(line, { anonymous: true }).message, "continued message"),
      this.#require("system", workspace.withinMessageLimits(() => workspace.expand(nudge)) ?? nudge, "continue nudge"),
    ];
  }

  /** Stops at the first message that does not fit. `skipped` lines do not count towards depths. */
  async #newestFirst(injections: readonly Injection[], start: number, skipped: number): Promise<PromptMessage[]> {
    const window = this.#window;
    const body: PromptMessage[] = [];
    const { trimStep } = this.#workspace.scene.settings;
    const marks: Mark[] = [];
    let pending = 0;
    for (let index = start; ; index++) {
      while (index >= window.lines.length && !window.complete) await window.extend();
      const line = window.lines[index];
      for (
        let next = injections[pending];
        next && (!line || next.depth <= index - skipped);
        next = injections[++pending]
      ) {
        const message = { role: next.role, content: this.#workspace.finish(this.#workspace.expand(next.text)) };
        if (!this.#offer([message])) return line && trimStep ? this.#stepBack(body, marks) : body;
        body.push(message);
      }
      if (!line) return body;
      const { message, tokens } = window.send(line);
      if (tokens > this.#left) return trimStep ? this.#stepBack(body, marks) : body;
      if (message.content) {
        this.#left -= tokens;
        body.push(message);
      }
      this.#historyCount++;
      if (trimStep) marks.push({ length: body.length, left: this.#left });
    }
  }

  /** Gives up the oldest messages that did fit, so that the history starts on a multiple of `trimStep`. */
  #stepBack(body: PromptMessage[], marks: readonly Mark[]): PromptMessage[] {
    const { history, settings } = this.#workspace.scene;
    const surplus = stepSurplus(history.visibleCount - this.#historyCount, marks.length, settings.trimStep);
    const mark = marks.at(-1 - surplus);
    this.#stepped = true;
    if (!mark) return body;
    this.#historyCount -= surplus;
    this.#left = mark.left;
    return body.slice(0, mark.length);
  }

  #examples(): PromptMessage[] {
    const workspace = this.#workspace;
    const blocks = this.#draft.examples.flatMap(({ text }) => exampleBlocks(workspace.finish(text)));
    if (blocks.length === 0) return [];
    const content = workspace.finish(workspace.expand(admit(workspace.scene.plan.texts.newExample)));
    const messages: PromptMessage[] = [];
    for (const block of blocks) {
      const heading = { role: "system" as const, content };
      const whole = [heading, ...exampleMessages(block, workspace.scene)];
      if (!this.#offer(whole)) break;
      this.#apart.add(heading);
      for (const message of whole) if (message.content) messages.push(message);
    }
    return messages;
  }

  /** Pays for the messages if they all fit. An empty one has to fit, but is then dropped. */
  #offer(messages: readonly PromptMessage[]): boolean {
    const cost = (list: readonly PromptMessage[]) =>
      list.reduce((sum, message) => sum + this.#counter.message(message), 0);
    if (cost(messages) > this.#left) return false;
    this.#left -= cost(messages.filter(({ content }) => content));
    return true;
  }

  #require(role: Role, text: string, label: string): PromptMessage {
    return this.#pay({ role, content: this.#workspace.finish(text) }, label);
  }

  #pay(message: PromptMessage, label: string): PromptMessage {
    if (!message.content || this.#offer([message])) return message;
    const { maxContext, maxResponse } = this.#workspace.scene.plan;
    throw new LorelogError(
      "prompt_too_large",
      `"${label}" needs ${this.#counter.message(message)} tokens, but only ${Math.max(0, this.#left)} are left of a context of ` +
        `${maxContext} with ${maxResponse} kept for the reply. Raise the preset's context size, or shorten its prompts or the card.`,
    );
  }
}
