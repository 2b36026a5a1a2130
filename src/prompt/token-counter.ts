import type { PromptMessage } from "../domain/generation.js";
import { cached, textCache } from "./caches.js";
import type { Pacer } from "./pacer.js";

/** No token may span a place that `lineBoundary` or `wordBoundary` finds, as in OpenAI's encodings. */
export interface Tokenizer {
  count(text: string): number;
  /** The same count, made away from the event loop. */
  countInWorker?(text: string): Promise<number>;
  /** In characters. With it, a text that is far too long is known to be so without counting. */
  readonly longestToken?: number;
}

const messageOverhead = 5;
/** Each of these two matches the character before a boundary. */
const lineBoundary = /\n(?=[^\s/])/g;
const wordBoundary = /[^\s\x85](?= )|[a-zA-Z\u3041-\u3096\u4e00-\u9fa5](?=[\n，。、])/g;
const startsAtBoundary = /^[^\s/]/;
const minSplitLength = 200;
/** Unbroken text of this length takes about 10 ms to count. */
const maxStepLength = 10_000;

/** The first boundary past `from`, or else the end of the text. */
function nextBoundary(boundary: RegExp, text: string, from: number): number {
  boundary.lastIndex = from;
  return boundary.test(text) ? boundary.lastIndex : text.length;
}

const searchStep = 2 ** 18;

/** The same, with an empty part after each stretch of a long search. */
function* farBoundary(boundary: RegExp, text: string, from: number): Generator<string, number> {
  let start = from;
  for (; text.length - start > searchStep; start += searchStep) {
    const found = nextBoundary(boundary, text.slice(start, start + searchStep + 1), 0);
    if (found <= searchStep) return start + found;
    yield "";
  }
  return nextBoundary(boundary, text, start);
}

/** Parts whose counts add up to the text's: its lines, and the long ones in shorter parts where they can be cut. */
function* partsOf(text: string): Generator<string> {
  for (let start = 0; start < text.length; ) {
    const end =
      text.length > searchStep
        ? yield* farBoundary(lineBoundary, text, start)
        : nextBoundary(lineBoundary, text, start);
    let line = text.slice(start, end);
    while (line.length > maxStepLength) {
      const cut = yield* farBoundary(wordBoundary, line, maxStepLength / 2);
      yield line.slice(0, cut);
      line = line.slice(cut);
    }
    if (line) yield line;
    start = end;
  }
}

/** SillyTavern's token arithmetic over one tokenizer, which sees each text once. */
export class TokenCounter {
  static readonly #counters = new WeakMap<Tokenizer, TokenCounter>();
  /** What SillyTavern adds to the count of a text that is no message. */
  readonly bareOverhead: number = 6;
  /** What a prompt of messages keeps free beside the reply. */
  readonly reserve: number = 0;
  readonly #counts = textCache<number>();
  readonly #tokenizer: Tokenizer;

  protected constructor(tokenizer: Tokenizer) {
    this.#tokenizer = tokenizer;
  }

  static of(tokenizer: Tokenizer): TokenCounter {
    return cached(TokenCounter.#counters, tokenizer, () => new TokenCounter(tokenizer));
  }

  /** Counts in one step, however long the text is. */
  text(text: string, job?: Pacer): number {
    const known = this.#counts.get(text);
    return known ?? this.#remember(text, this.#tokenizer.count(text), job);
  }

  /** Counts in short steps. Past `limit` it may stop, and then gives less than the whole count. */
  async upTo(text: string, limit: number, pacer: Pacer): Promise<number> {
    const known = this.#counts.get(text);
    if (known !== undefined) return known;
    await pacer.pause();
    if (text.length < minSplitLength) return this.text(text, pacer);
    const least = Math.ceil(text.length / (this.#tokenizer.longestToken ?? text.length));
    if (least > limit && text.length > maxStepLength) return least;
    let [sum, knownLength] = [0, 0];
    // Joined lore differs from turn to turn, but its lines do not.
    for (const part of partsOf(text)) {
      if (sum > limit) return sum;
      if (part === "" || part.length > maxStepLength / 2) await pacer.pause();
      const fewest = part.length > 8 * maxStepLength ? await this.#fewestIn(part, limit - sum, pacer) : 0;
      if (sum + fewest > limit) return sum + fewest;
      const count = this.#counts.get(part);
      if (count !== undefined) knownLength += part.length;
      sum += count ?? (await this.#countPart(part, pacer));
    }
    // A new mix of known lines seldom comes again, and keeping each would fill the cache.
    if (knownLength < text.length / 2) this.#counts.set(text, sum, pacer.stream?.id);
    return sum;
  }

  /** As `upTo`, for the texts as one. */
  ofJoined(texts: readonly string[], limit: number, pacer: Pacer): Promise<number> {
    return this.upTo(texts.join(""), limit, pacer);
  }

  /** As `upTo`, with what the message itself costs. */
  async message({ content, name }: PromptMessage, limit: number, pacer: Pacer): Promise<number> {
    if (!content && !name) return 0;
    return (await this.upTo(content, limit, pacer)) + messageOverhead + (name ? this.text(name, pacer) + 1 : 0);
  }

  /**
   * Fewer tokens than a long unbroken text has, whose exact count takes seconds. A cut adds a token or two to a piece
   * that has dozens at least, so half of the pieces' sum is well below the whole. It stops once that is past `limit`.
   */
  async #fewestIn(text: string, limit: number, pacer: Pacer): Promise<number> {
    let sum = 0;
    if (limit >= 3 * text.length) return 0;
    for (let start = 0; start < text.length && sum <= 2 * limit + 1; start += maxStepLength / 2) {
      const piece = text.slice(start, start + maxStepLength / 2);
      sum += this.#counts.get(piece) ?? (await this.#countPart(piece, pacer));
    }
    return Math.floor(sum / 2);
  }

  async #countPart(part: string, pacer: Pacer): Promise<number> {
    await pacer.pause();
    const count = part.length > maxStepLength ? await this.#tokenizer.countInWorker?.(part) : undefined;
    return this.#remember(part, count ?? this.#tokenizer.count(part), pacer);
  }

  /** The key is a copy, since a slice would keep all of the text that it was cut from alive. */
  #remember(text: string, count: number, job: Pacer | undefined): number {
    this.#counts.set(structuredClone(text), count, job?.stream?.id);
    return count;
  }
}

/** The cost of a bare text that grows by whole lines at one end, without counting it all again for each. */
export class LineTally {
  readonly #count: (text: string) => Promise<number>;
  readonly #overhead: number;
  #settled = 0;
  /** The text at the growing end, up to a place where no token can cross. */
  #open = "";

  /** Past `limit`, the cost may be less than the whole. */
  constructor(counter: TokenCounter, limit: number, pacer: Pacer) {
    this.#overhead = counter.bareOverhead;
    this.#count = async (text) => (this.#settled > limit ? 0 : counter.upTo(text, limit - this.#settled, pacer));
  }

  async append(line: string): Promise<void> {
    const open = this.#open;
    let cut = startsAtBoundary.test(line) ? open.length : 0;
    if (cut === 0 && open.length > minSplitLength) {
      cut = nextBoundary(wordBoundary, open, open.length - minSplitLength) % open.length;
    }
    if (cut > 0) this.#settled += await this.#count(open.slice(0, cut));
    this.#open = `${open.slice(cut)}${line}\n`;
  }

  async prepend(line: string): Promise<void> {
    const open = this.#open;
    const cut = startsAtBoundary.test(open) ? 0 : nextBoundary(wordBoundary, open, 0);
    if (cut < open.length) this.#settled += await this.#count(open.slice(cut));
    this.#open = `${line}\n${open.slice(0, cut)}`;
  }

  /** The cost is at most this, as no token is shorter than a byte. */
  get ceiling(): number {
    return this.#settled + 3 * this.#open.length + this.#overhead;
  }

  async cost(): Promise<number> {
    return this.#open === "" ? 0 : this.#settled + (await this.#count(this.#open)) + this.#overhead;
  }
}
