import type { PromptMessage } from "../domain/generation.js";
import { cached, textCache } from "./caches.js";

/** No token may span a line break that is followed by anything but white space or `/`, as in OpenAI's encodings. */
export interface Tokenizer {
  count(text: string): number;
}

const messageOverhead = 5;
const bareTextOverhead = 6;
const tokenBoundary = /(?<=\n)(?=[^\s/])/;
const startsAtBoundary = /^[^\s/]/;
const worthSplitting = 1000;

/** SillyTavern's token arithmetic over one tokenizer, which sees each text once. */
export class TokenCounter {
  static readonly #counters = new WeakMap<Tokenizer, TokenCounter>();
  readonly #counts = textCache<number>(16_000_000);
  readonly #tokenizer: Tokenizer;

  private constructor(tokenizer: Tokenizer) {
    this.#tokenizer = tokenizer;
  }

  static of(tokenizer: Tokenizer): TokenCounter {
    return cached(TokenCounter.#counters, tokenizer, () => new TokenCounter(tokenizer));
  }

  text(text: string): number {
    return cached(this.#counts, text, this.#count);
  }

  message({ content, name }: PromptMessage): number {
    if (name) return this.text(content) + messageOverhead + this.text(name) + 1;
    return content ? this.text(content) + messageOverhead : 0;
  }

  /** Joined lore differs from turn to turn, but its lines do not. */
  readonly #count = (text: string): number => {
    const lines = text.length < worthSplitting ? [] : text.split(tokenBoundary);
    return lines.length < 2 ? this.#tokenizer.count(text) : lines.reduce((sum, line) => sum + this.text(line), 0);
  };
}

/** The cost of a bare text that grows by whole lines, without counting it all again for each. */
export class LineTally {
  readonly #counter: TokenCounter;
  #settled = 0;
  #open = "";

  constructor(counter: TokenCounter) {
    this.#counter = counter;
  }

  add(line: string): void {
    if (this.#open && startsAtBoundary.test(line)) {
      this.#settled += this.#counter.text(this.#open);
      this.#open = "";
    }
    this.#open += `${line}\n`;
  }

  get cost(): number {
    return this.#open ? this.#settled + this.#counter.text(this.#open) + bareTextOverhead : 0;
  }
}
