import { soughtStops } from "../domain/generation.js";
import { MarkerScanner } from "../domain/marker-scanner.js";
import type { Block } from "../domain/message.js";
import { isTag, ReasoningScanner, unclosedMark } from "../domain/reasoning.js";
import type { ReplyRules } from "./reply-rules.js";

/** Cuts a reply where someone else starts to speak, and takes the speaker's own name off its lines. */
export class SpeakerLines {
  readonly #rules: ReplyRules;
  readonly #restarts: readonly string[];
  readonly #scanner: MarkerScanner;
  /** Whether a line break that is not the reply's own is waiting in the scanner. */
  #seeded = false;
  #afterOwnLabel = false;
  #endsLine: boolean;
  #cut = false;

  /** After one of `restarts`, the reply begins anew. */
  constructor(rules: ReplyRules, restarts: readonly string[] = []) {
    this.#rules = rules;
    this.#restarts = restarts;
    const ownLine = rules.ownLabel ? `\n${rules.ownLabel}` : "";
    this.#scanner = new MarkerScanner([...rules.cutAt, ownLine, ...rules.remove, ...restarts]);
    this.#endsLine = rules.startsLine;
  }

  get cut(): boolean {
    return this.#cut;
  }

  /** The text that is now certain to stay. */
  push(piece: string): string {
    const seed = this.#endsLine ? "\n" : "";
    this.#seeded ||= this.#endsLine;
    this.#endsLine = false;
    let kept = "";
    for (const { text, marker } of this.#scanner.push(seed + piece)) {
      if (marker && this.#rules.cutAt.includes(text)) this.#cut = true;
      else if (marker && this.#rules.remove.includes(text)) continue;
      else if (marker && this.#restarts.includes(text)) {
        this.#cut = false;
        kept += this.#keep(text);
      } else if (marker && !this.#afterOwnLabel) {
        kept += this.#keep("\n");
        this.#afterOwnLabel = true;
      } else kept += this.#keep(text);
    }
    return kept;
  }

  /** What was held back. More text may follow, behind a span of reasoning. */
  flush(): string {
    const held = this.#scanner.flush();
    this.#endsLine ||= held === "\n";
    return this.#keep(held);
  }

  #keep(text: string): string {
    let kept = this.#seeded ? text.slice(1) : text;
    this.#seeded &&= text === "";
    if (this.#afterOwnLabel) kept = kept.trimStart();
    this.#afterOwnLabel &&= kept === "";
    return this.#cut ? "" : kept;
  }
}

/** Turns a model's output into what a streaming client is shown, which leaves out all that the rules will cut. */
export class ReplyStream {
  readonly #lines: SpeakerLines;
  readonly #stops: MarkerScanner;
  readonly #reasoning: ReasoningScanner | undefined;
  #start: string;

  constructor(rules: ReplyRules) {
    // What came before a closing tag may turn out to be reasoning, in which anyone can be quoted.
    this.#lines = new SpeakerLines(rules, rules.reasoningMarks.map(({ close }) => close).filter(isTag));
    this.#stops = new MarkerScanner(soughtStops(rules.stop));
    this.#start = rules.start;
    this.#reasoning = rules.start ? new ReasoningScanner(rules.reasoningMarks) : undefined;
  }

  push(chunk: Block): Block[] {
    if (chunk.type === "think" && unclosedMark(this.#start)) this.#start = "";
    if (chunk.type === "think" || !this.#reasoning) return this.#show([chunk]);
    const text = this.#start + chunk.text;
    this.#start = "";
    return this.#show([...this.#reasoning.push(text)]);
  }

  /** What was held back, but for the beginning of a stop string. */
  flush(): Block[] {
    const blocks = this.#show([...(this.#reasoning?.flush() ?? [])]);
    const text = this.#lines.flush();
    return text ? [...blocks, { type: "text", text }] : blocks;
  }

  #show(blocks: readonly Block[]): Block[] {
    const shown: Block[] = [];
    for (const { type, text: whole } of blocks) {
      let text = type === "text" ? "" : whole;
      if (type === "text") for (const part of this.#stops.push(whole)) text += this.#lines.push(part.text);
      if (text) shown.push({ type, text });
    }
    return shown;
  }
}
