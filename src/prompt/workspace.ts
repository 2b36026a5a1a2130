import type { BuildRecord, MacroRun } from "../domain/build-record.js";
import type { Diagnostic } from "../domain/diagnostic.js";
import { type Effects, overwritten } from "../domain/effects.js";
import { hasCode, LorelogError } from "../domain/errors.js";
import type { GenerationType } from "../domain/generation.js";
import type { Json } from "../domain/json.js";
import type { Message } from "../domain/message.js";
import type { MacroOutcome, MacroTask, ScriptRunner } from "../domain/script-runner.js";
import { variableOf } from "../domain/scripting.js";
import { CardFields } from "./card-fields.js";
import { Dice } from "./dice.js";
import type { PromptInput } from "./input.js";
import { type Item, sourceOf } from "./item.js";
import { type Derived, original, type Segment, textOf } from "./lineage.js";
import { outlineOf } from "./macros/blocks.js";
import { PreGenMacros } from "./macros/pre-gen.js";
import { Pacer } from "./pacer.js";
import type { Environment, PassOptions } from "./placeholders/definition.js";
import { Expansion } from "./placeholders/expansion.js";
import { Meter } from "./placeholders/meter.js";
import { hasPlaceholderSyntax, templateOf } from "./placeholders/template.js";
import { Variables } from "./placeholders/variables.js";
import { escapeMark, reveal, sealButNames, toWorkingText } from "./sealed-text.js";
import { type Extensions, extensionsOf } from "./templates/extensions.js";
import type { HelperMacros } from "./templates/helper-macros.js";
import { TemplateItems, unclosedFailure } from "./templates/items.js";
import { templateOutlineOf } from "./templates/tags.js";
import type { Recorder } from "./trace/recorder.js";

/** Enough for `{{idleDuration}}` to look past a few replies. */
const recentCount = 8;

/** The state of one build, or of preparing one text: what placeholders and macros read, and what they leave behind. */
export class Workspace implements Environment {
  readonly input: PromptInput;
  readonly type: GenerationType;
  readonly trigger: GenerationType;
  readonly recent: readonly Message[];
  readonly guard: (text: string) => string;
  readonly variables: Variables;
  readonly globalVariables: Variables;
  readonly dice: Dice;
  readonly pacer: Pacer;
  readonly meter: Meter;
  readonly macros = new PreGenMacros();
  /** Undefined unless the chat's files use EJS, the helper macros or MVU. */
  readonly extensions: Extensions | undefined;
  readonly templates = new TemplateItems();
  /** What `@@preprocessing` entries gave, by their id and text. */
  readonly preprocessed = new Map<string, Derived>();
  /** Set once the helper macros are due: text that leaves the build then has them replaced. */
  helperMacros: HelperMacros | undefined;
  readonly macroRuns: MacroRun[] = [];
  readonly runaways: NonNullable<BuildRecord["runaways"]> = [];
  readonly diagnostics: Diagnostic[] = [];
  /** Only in a traced build. */
  recorder: Recorder | undefined;
  outlets: ReadonlyMap<string, Derived> = new Map();
  /** Set when the build has rewritten message 0. */
  firstMessageText: string | undefined;
  readonly #scriptWrites: Effects = { variables: [], globalVariables: [] };
  readonly #reported = new Set<string>();

  private constructor(input: PromptInput, type: GenerationType, recent: readonly Message[]) {
    this.input = input;
    this.pacer = new Pacer(input.stream);
    this.meter = new Meter(this.pacer);
    this.type = type;
    // Deliberate, as in SillyTavern: a group regenerates by taking an ordinary turn.
    this.trigger = input.group && type === "regenerate" ? "normal" : type;
    this.recent = recent;
    this.guard = (text) => {
      this.pacer.chargeText(text);
      return input.settings.messageMacros === "all" ? toWorkingText(text) : sealButNames(text);
    };
    this.variables = new Variables(input.variables, this.guard);
    this.globalVariables = new Variables(input.globalVariables, this.guard);
    this.extensions = extensionsOf(input);
    this.dice = new Dice(input.seed);
  }

  static async open(input: PromptInput, type: GenerationType): Promise<Workspace> {
    return new Workspace(input, type, await input.history.newest(recentCount));
  }

  record(recorder: Recorder): void {
    this.recorder = recorder;
    this.variables.watcher = recorder.placeholders.watcher(".");
    this.globalVariables.watcher = recorder.placeholders.watcher("$");
  }

  textOf(message: Message): string {
    if (this.firstMessageText === undefined || message.id !== this.input.history.first?.id) return message.text;
    return this.firstMessageText;
  }

  /** One pass over working text. */
  expand(text: string, options: PassOptions = {}): string {
    if (!hasPlaceholderSyntax(text)) return text;
    this.pacer.chargeText(text);
    return new Expansion(text, this, options, options.withoutCard ? undefined : new CardFields(this)).run();
  }

  expandPiece<T extends Derived>(piece: T, options?: PassOptions): T {
    if (!hasPlaceholderSyntax(piece.text)) return piece;
    if (!this.recorder) return { ...piece, text: this.expand(piece.text, options) };
    const segments: Segment[] = [];
    const text = this.expand(piece.text, { ...options, segments });
    const input = { text: templateOf(piece.text, this.pacer).source, lineage: { parts: [piece] } };
    return { ...piece, text, lineage: { input, segments } };
  }

  /** Expands the texts for their side effects alone. */
  async expandEach(pieces: readonly Derived[]): Promise<void> {
    for (const { text } of pieces) {
      if (!hasPlaceholderSyntax(text)) continue;
      await this.pacer.pause();
      this.expand(text);
    }
  }

  /** An author's text as working text, and its first pass, which also turns its macro blocks into tokens. */
  openItem(item: Item, options?: PassOptions): { text: string; expand(text: string): Derived } {
    this.pacer.charge(item.text.length / 200);
    // Finding where a block ends takes a JavaScript tokenizer.
    if (item.text.includes("<%") && !item.ejs)
      this.pacer.charge(item.text.length / 8 + 20 * item.text.split("<%", 2000).length);
    const own = options ? { ...options, item } : { item };
    const { text, block } = this.#outline(item, (placeholder) => this.expand(toWorkingText(placeholder), own));
    const expand = (text: string) => {
      try {
        return this.expandPiece(original(sourceOf(item), text), block ? { ...own, block } : own);
      } catch (error) {
        if (!hasCode(error, "limit_exceeded") || error.cause) throw error;
        throw new LorelogError(error.code, `In "${item.id}": ${error.message}`, { cause: error });
      }
    };
    return { text, expand };
  }

  expandItem(item: Item): Derived {
    const early = this.preprocessed.size > 0 && this.preprocessed.get(`${item.id} ${item.text}`);
    if (early) return early;
    // Most lore is plain text, and stays the very string whose tokens and rewrites are known.
    if (!hasPlaceholderSyntax(item.text) && !item.text.includes("<%") && !(item.ejs && item.text.includes("%%>")))
      return original(sourceOf(item), toWorkingText(item.text));
    const { text, expand } = this.openItem(item);
    return expand(text);
  }

  /** Past a limit, a stored message stays as it is and writes nothing: it must not stop every later build. */
  withinMessageLimits<T>(work: () => T, message?: Message): T | undefined {
    try {
      return this.variables.atomically(() => this.globalVariables.atomically(() => this.meter.forMessage(work)));
    } catch (error) {
      if (!hasCode(error, "limit_exceeded")) throw error;
      const subject = message ? `Message "${message.id}"` : "A message";
      this.report({
        code: "placeholder_limit",
        severity: "warn",
        message: `${subject} was not expanded. ${error.message}`,
      });
      return undefined;
    }
  }

  report(diagnostic: Diagnostic): void {
    const key = JSON.stringify([diagnostic.item, diagnostic.message]);
    if (!this.#reported.has(key)) this.diagnostics.push(diagnostic);
    this.#reported.add(key);
  }

  /** Reports a script's failure, which in a strict chat ends the build. */
  fail(failure: Diagnostic): void {
    this.report(failure);
    if (!this.input.settings.strict) return;
    const place = failure.line ? `, line ${failure.line}, column ${failure.column}` : "";
    const cure = 'Fix the macro, or turn off the "strict" setting.';
    throw new LorelogError("macro_failed", `The macro in "${failure.item}"${place} failed: ${failure.message} ${cure}`);
  }

  /** Runs one phase in the sandbox, and keeps its writes, logs and failures. */
  async runPhase(
    runner: ScriptRunner,
    task: Pick<MacroTask, "phase" | "items" | "vars" | "generated">,
  ): Promise<MacroOutcome> {
    const outcome = await runner.runMacros({ ...task, context: this.#macroContext(), store: this.stores().chat });
    for (const [index, { pieces, logs, writes, failure }] of outcome.items.entries()) {
      const item = task.items[index]?.id ?? "";
      this.macroRuns.push({ item, ...(task.phase === "pre" && { pieces }), ...(logs.length > 0 && { logs }) });
      for (const write of writes) this.#scriptWrites.variables.push({ ...write, item });
      if (failure) this.report(failure);
    }
    return outcome;
  }

  /** Runs the blocks whose tokens stand in `texts` or in a variable, and gives `TAI.vars`. */
  async runPreGen(runner: ScriptRunner, texts: readonly string[]): Promise<ReadonlyMap<string, Json>> {
    const written = [...this.variables.writtenTexts(), ...this.globalVariables.writtenTexts()];
    const items = this.macros.itemsIn([...texts, ...written]);
    if (items.length === 0) return new Map();
    const outcome = await this.runPhase(runner, { phase: "pre", items, vars: new Map() });
    const failure = outcome.items.find((item) => item.failure)?.failure;
    if (failure) this.fail(failure);
    this.macros.settle(outcome.items);
    return outcome.vars;
  }

  /** Working text with what its macros printed. */
  fill<T extends Derived>(piece: T): T {
    if (!this.macros.any || !piece.text.includes(escapeMark)) return piece;
    this.pacer.chargeText(piece.text);
    const segments = this.macros.fill(piece.text, (characters) => this.meter.spend(0, characters));
    return { ...piece, text: textOf(segments), lineage: { input: piece, segments } };
  }

  /** Working text as it leaves the build. */
  finishPiece(working: Derived): Derived {
    const piece = this.helperMacros?.expand(working) ?? working;
    if (!piece.text.includes(escapeMark)) return piece;
    const filled = this.fill(piece);
    this.pacer.chargeText(filled.text);
    return { text: reveal(filled.text), lineage: { revealed: filled } };
  }

  readonly finish = (text: string): string => this.finishPiece({ text, lineage: { parts: [] } }).text;

  effects(): Effects {
    this.pacer.charge(this.variables.writeCount + this.globalVariables.writeCount);
    const latest = (kind: keyof Effects) => {
      const writes = [...this.#placeholderWrites(kind, this.finish), ...this.#scriptWrites[kind]];
      return [...new Map(writes.map((write) => [write.key, write])).values()];
    };
    return { variables: latest("variables"), globalVariables: latest("globalVariables") };
  }

  /** The stores with what has been written so far. */
  stores(): Record<"chat" | "global", ReadonlyMap<string, Json>> {
    const { variables, globalVariables } = this.#scriptWrites;
    return {
      chat: overwritten(this.input.variables, [...this.#placeholderWrites("variables", reveal), ...variables]),
      global: overwritten(this.input.globalVariables, [...this.globalVariables.writes(reveal), ...globalVariables]),
    };
  }

  addScriptWrites({ variables, globalVariables }: Effects): void {
    for (const write of variables) this.#scriptWrites.variables.push(write);
    for (const write of globalVariables) this.#scriptWrites.globalVariables.push(write);
  }

  /** A player may be able to type `{{setvar}}`, which in SillyTavern cannot reach MVU's state either. */
  #placeholderWrites(kind: keyof Effects, finish: (text: string) => string): Effects["variables"] {
    const writes = this[kind].writes(finish);
    return this.extensions?.mvu && kind === "variables"
      ? writes.filter(({ key }) => variableOf(key)?.scope === "local")
      : writes;
  }

  /** The item's working text, and what turns its blocks or tags into tokens. */
  #outline(item: Item, expand: (placeholder: string) => string): { text: string; block?: (index: number) => string } {
    const runs = item.scripts && this.input.settings.scripts;
    const template = runs && item.ejs && templateOutlineOf(item.text, this.pacer);
    if (template) {
      if (template.unclosed !== undefined) this.fail(unclosedFailure(item, template.unclosed));
      return { text: template.text, block: this.templates.register(item, template, expand) };
    }
    const outline = runs && !item.ejs && outlineOf(item.text, this.pacer);
    if (!outline) return { text: toWorkingText(item.text) };
    return { text: outline.text, block: this.macros.register(item, outline, expand) };
  }

  #macroContext(): MacroTask["context"] {
    const { seed, now, settings, chatId, history, group, speaker } = this.input;
    const text = (message: Message | undefined) => (message ? this.textOf(message) : "");
    return {
      seed,
      now,
      timeZone: settings.timeZone,
      chat: {
        id: chatId,
        messageCount: history.count,
        lastMessage: text(this.recent[0]),
        lastUserMessage: text(history.lastUser),
        generationType: this.type,
      },
      cardNames: group?.map(({ card }) => card.name) ?? (speaker ? [speaker.name] : []),
    };
  }
}
