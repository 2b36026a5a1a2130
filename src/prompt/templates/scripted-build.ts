import { diagnosticSchema } from "../../domain/diagnostic.js";
import type { PromptMessage } from "../../domain/generation.js";
import type { LoreEntry } from "../../domain/lorebook.js";
import type { ScriptRunner } from "../../domain/script-runner.js";
import { decoratorOf, mvuKeys, statusPlaceholder } from "../../domain/scripting.js";
import type { Draft } from "../draft.js";
import type { HistoryWindow } from "../history-window.js";
import type { PromptInput } from "../input.js";
import { type Item, sourceOf } from "../item.js";
import { type Derived, joined, original } from "../lineage.js";
import type { Candidate, Catalogue } from "../lore/catalogue.js";
import { toWorkingText } from "../sealed-text.js";
import type { Workspace } from "../workspace.js";
import { HelperMacros } from "./helper-macros.js";
import { asOutgoing, outgoingPieces, withRendered } from "./outgoing.js";
import { Renderer } from "./renderer.js";
import { currentVariables, SceneSource } from "./scene.js";
import { type SpecialEntries, type Standing, specialEntriesOf, withStandings } from "./special-entries.js";
import { templateOutlineOf } from "./tags.js";
import { Unit } from "./unit.js";

/** The stages that a build gains when its files use EJS, the helper macros or MVU. */
export class ScriptedBuild {
  readonly #workspace: Workspace;
  readonly #renderer: Renderer;
  readonly #special: SpecialEntries;
  /** What ran before the scan. It opens every later run too, since no context outlives its run. */
  readonly #prelude: Unit[];
  #prefix = joined([]);

  constructor(workspace: Workspace, runner: ScriptRunner, catalogue: Catalogue, window?: HistoryWindow) {
    this.#workspace = workspace;
    this.#renderer = new Renderer(workspace, runner, new SceneSource(workspace, catalogue, window));
    this.#special = specialEntriesOf(catalogue);
    this.#prelude = [
      ...this.#special.initial.map(({ item }) => this.#unit(this.#asTemplate(item), "initial")),
      ...this.#special.preload.map(({ item }) => this.#unit(this.#codeOf(item), "preload")),
    ];
  }

  /** Runs `[GENERATE:BEFORE]`, `@@if` and `@@preprocessing`, and gives the input as the lore scan is to see it. */
  async beforeScan(): Promise<PromptInput> {
    const workspace = this.#workspace;
    const { before, conditional, preprocessing, withheld } = this.#special;
    const notices = diagnosticSchema.array().safeParse(workspace.input.variables.get(mvuKeys.notices) ?? []);
    for (const notice of notices.data ?? []) workspace.report(notice);
    const standings = new Map<LoreEntry, Standing>();
    const unitOf = ({ item }: Candidate) => this.#unit(workspace.expandItem(item));
    const openers = before.map(unitOf);
    this.#prelude.push(...openers);

    const conditions = conditional.map(({ entry, item }) => {
      const text = `<%- Boolean(${decoratorOf(entry, "if")}\n) %>`;
      return { entry, unit: this.#unit(workspace.expandItem({ ...item, text, decorators: undefined })) };
    });
    const tests = conditions.map(({ unit }) => unit);
    let settled =
      openers.length + tests.length > 0 ? await this.#renderer.run([...this.#prelude, ...tests]) : undefined;
    // An entry whose condition fails to run stays.
    for (const { entry, unit } of conditions) if (unit.rendered().text === "false") standings.set(entry, "off");

    const early = preprocessing
      .filter(({ entry }) => !standings.has(entry))
      .map((candidate) => [candidate.item, unitOf(candidate)] as const);
    this.#prelude.push(...early.map(([, unit]) => unit));
    if (early.length > 0) settled = await this.#renderer.run(this.#prelude);
    for (const [item, unit] of early) workspace.preprocessed.set(`${item.id} ${item.text}`, unit.rendered());
    this.#prefix = joined(openers.map((unit) => unit.rendered()));

    for (const { entry: place, force } of settled?.effects?.activations ?? []) {
      const entry = this.#renderer.source.candidateAt(place)?.entry;
      if (entry && (standings.get(entry) ?? "enabled") === "enabled")
        standings.set(entry, force ? "forced" : "enabled");
    }
    for (const { entry } of withheld) standings.set(entry, "off");
    return withStandings(workspace, standings);
  }

  /** Renders each outgoing message, so that the budget counts what is sent. */
  async render(draft: Draft): Promise<Draft> {
    const outgoing = await asOutgoing(this.#workspace, draft);
    return withRendered(outgoing, await this.renderPieces(outgoingPieces(outgoing)), this.#prefix);
  }

  /** Gives the pieces that held tags, rendered. From here on the workspace also expands the helper macros. */
  async renderPieces(pieces: readonly Derived[]): Promise<Map<Derived, Derived>> {
    const workspace = this.#workspace;
    // The helper macros never see what templates write.
    const macros = workspace.extensions?.helper ? new HelperMacros(workspace, currentVariables(workspace)) : undefined;
    const units = pieces.map((piece) => [piece, this.#unit(piece)] as const).filter(([, unit]) => unit.hasTags);
    if (units.length > 0 || this.#prelude.some(({ mode }) => !mode)) {
      this.#renderer.commit(await this.#renderer.run([...this.#prelude, ...units.map(([, unit]) => unit)]));
    }
    const rendered = new Map(units.map(([piece, unit]) => [piece, unit.rendered()]));
    await macros?.prepare(pieces.map((piece) => rendered.get(piece) ?? piece));
    workspace.helperMacros = macros;
    return rendered;
  }

  /** Deliberate, as in MVU: the tag goes only together with a line break before it. */
  withoutStatus(messages: PromptMessage[]): PromptMessage[] {
    const { extensions, recorder } = this.#workspace;
    const tag = `\n${statusPlaceholder}`;
    if (!extensions?.mvu) return messages;
    return messages.map((message) => {
      if (!message.content.includes(tag)) return message;
      const cut = { ...message, content: message.content.replaceAll(tag, "") };
      const whole = recorder?.messages.get(message);
      if (whole) recorder?.messages.set(cut, { text: cut.content, lineage: { parts: [whole] } });
      return cut;
    });
  }

  #unit(piece: Derived, mode?: Unit["mode"]): Unit {
    return new Unit(piece, this.#workspace.templates, mode);
  }

  /** With a tag, even plain text goes to the sandbox, and can be named when it is no JSON. */
  #asTemplate(item: Item): Derived {
    return this.#workspace.expandItem({ ...item, text: `${item.text}<%# %>` });
  }

  /** The tags alone, so that the placeholders in the text around them write nothing. */
  #codeOf(item: Item): Derived {
    const workspace = this.#workspace;
    const outline = templateOutlineOf(item.text) ?? { text: "", tags: [] };
    const token = workspace.templates.register(item, outline, (text) => workspace.expand(toWorkingText(text)));
    return original(sourceOf(item), outline.tags.map((_, index) => token(index)).join(""));
  }
}
