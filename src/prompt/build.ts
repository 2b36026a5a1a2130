import type { BuildRecord } from "../domain/build-record.js";
import type { Diagnostic } from "../domain/diagnostic.js";
import type { Effects } from "../domain/effects.js";
import type { GenerationType, PromptMessage } from "../domain/generation.js";
import type { Json } from "../domain/json.js";
import type { LoreTimer } from "../domain/lorebook.js";
import type { ScriptRunner } from "../domain/script-runner.js";
import type { Trace } from "../domain/trace.js";
import { dueNote } from "./authors-note.js";
import { Budget, type Filled } from "./budget.js";
import { CardFields } from "./card-fields.js";
import { type Draft, draftPrompts, type Ingredients, piecesOf } from "./draft.js";
import { HistoryWindow } from "./history-window.js";
import { cardItem } from "./item.js";
import { Catalogue } from "./lore/catalogue.js";
import type { ScannedField, ScanSources } from "./lore/matcher.js";
import { placeLore } from "./lore/placement.js";
import { LoreScan, scanReach } from "./lore/scan.js";
import { postProcess } from "./post-processing.js";
import { Chains } from "./regex/chain.js";
import { Rewriter } from "./regex/rewriter.js";
import type { Scene } from "./scene.js";
import { admit, reveal } from "./sealed-text.js";
import { expandFirstMessage } from "./stored-text.js";
import { TokenCounter, type Tokenizer } from "./token-counter.js";
import { Workspace } from "./workspace.js";

/** Raise it whenever the same inputs could give another prompt. */
export const builderVersion: number = 1;

export interface Tools {
  scripts: ScriptRunner;
  tokenizer: Tokenizer;
}

export interface BuildRequest {
  type: GenerationType;
  quietPrompt?: string;
  /** Also say where each part of the prompt came from. It never changes the prompt. */
  trace?: boolean;
}

export interface Built {
  messages: PromptMessage[];
  diagnostics: Diagnostic[];
  effects: Effects;
  /** The whole new list. */
  timers: LoreTimer[];
  record: BuildRecord;
  /** Only when expanding message 0 changed it. */
  firstMessageText?: string;
  /** Only when the request asked for it. */
  trace?: Trace;
}

type CardTexts = Omit<Ingredients, "lore">;

const scannedFields = [
  ["persona", "persona"],
  ["description", "description"],
  ["personality", "personality"],
  ["depth-prompt", "depthPrompt"],
  ["scenario", "scenario"],
  ["creator-notes", "creatorNotes"],
] as const;

/** Placeholders have side effects, so the order of these stages is part of the behaviour. */
export async function buildPrompt(scene: Scene, request: BuildRequest, tools: Tools): Promise<Built> {
  const workspace = await Workspace.open(scene, request.type);
  const counter = TokenCounter.of(tools.tokenizer);
  const chains = new Chains(workspace, "prompt");
  const rewriter = new Rewriter(workspace, tools.scripts);
  const window = new HistoryWindow(workspace, chains, rewriter, counter);
  const catalogue = Catalogue.of(scene);

  const texts = expandCard(workspace, request);
  if (scene.settings.messageMacros === "all") workspace.firstMessageText = expandFirstMessage(workspace);
  await window.open(scanReach(catalogue, scene.settings.lore));
  const scan = new LoreScan(catalogue, scanSources(workspace, texts, window, catalogue), {
    workspace,
    rewriter,
    counter,
  });
  await scan.run();
  const lore = await placeLore(scan.active, chains, rewriter);
  workspace.outlets = lore.outlets;
  const draft = draftPrompts(workspace, { ...texts, lore });
  const vars = workspace.macros.any ? await workspace.runPreGen(tools.scripts, textsOf(draft)) : new Map();
  const filled = await new Budget(workspace, window, counter, draft).fill();

  return {
    messages: postProcess(filled, scene),
    diagnostics: workspace.diagnostics,
    effects: workspace.effects(),
    timers: catalogue.size > 0 ? scan.timers.records : [...scene.timers],
    record: recordOf(workspace, scan, draft, filled, vars),
    ...(workspace.firstMessageText !== undefined && { firstMessageText: workspace.firstMessageText }),
  };
}

function expandCard(workspace: Workspace, { type, quietPrompt = "" }: BuildRequest): CardTexts {
  const quiet = type === "quiet" ? workspace.expand(admit(quietPrompt)) : "";
  const card = new CardFields(workspace);
  card.expandAll();
  const depthPrompts = card.depthPrompts().map(({ card: owner, text }) => {
    const { depth, role } = owner.depthPrompt;
    return { sources: [cardItem(owner, "depthPrompt").id], text, depth, role };
  });
  return { card, depthPrompts, quietPrompt: quiet };
}

function scanSources(workspace: Workspace, texts: CardTexts, window: HistoryWindow, catalogue: Catalogue): ScanSources {
  const { settings } = workspace.scene;
  const lines = window.lines.slice(0, scanReach(catalogue, settings.lore));
  const notes = settings.note.scanned
    ? [dueNote(workspace.scene) ?? "", ...texts.depthPrompts.map(({ text }) => text)]
    : [];
  const fields = scannedFields.filter(([name]) => catalogue.alsoScanned.has(name));
  return {
    messages: lines.map(({ stored, text }) => (settings.lore.includeNames ? `${stored.name}: ${text}` : text).trim()),
    fields: new Map<ScannedField, string>(fields.map(([name, field]) => [name, reveal(texts.card.get(field))])),
    injections: [...notes, texts.quietPrompt].map((text) => reveal(workspace.expand(text))).filter(Boolean),
  };
}

function textsOf(draft: Draft): string[] {
  return [...piecesOf(draft).map(({ text }) => text), draft.groupNudge, draft.instruction];
}

/** The items with `<%% %%>` blocks that took part in the prompt, in its order. */
function postItemsOf({ macros, scene }: Workspace, scan: LoreScan, draft: Draft): string[] {
  const waiting = new Set(macros.postItems);
  if (waiting.size === 0) return [];
  const joined = scene.group?.map(({ card }) => card) ?? [];
  const sources = piecesOf(draft).flatMap((piece) => piece.sources);
  // An entry or depth prompt with nothing but a block has no text to be placed, and members' fields travel as one.
  const unplaced = [
    ...scan.active.map(({ candidate }) => candidate.item.id),
    ...[...joined, ...(scene.speaker ? [scene.speaker] : [])].flatMap((card) =>
      sentFields.map((field) => cardItem(card, field).id),
    ),
  ];
  return [...new Set([...sources, ...unplaced])].filter((id) => waiting.has(id));
}

const sentFields = [
  "systemPrompt",
  "description",
  "personality",
  "scenario",
  "examples",
  "depthPrompt",
  "postHistoryInstructions",
] as const;

function recordOf(
  workspace: Workspace,
  scan: LoreScan,
  draft: Draft,
  { historyCount, tokens }: Filled,
  vars: ReadonlyMap<string, Json>,
): BuildRecord {
  const { macroRuns: macros, diagnostics } = workspace;
  const postItems = postItemsOf(workspace, scan, draft);
  return {
    lore: scan.active.map(({ candidate }) => candidate.item.id),
    historyCount,
    tokens,
    ...(macros.length > 0 && { macros }),
    ...(vars.size > 0 && { vars: [...vars] }),
    ...(postItems.length > 0 && { postItems }),
    ...(diagnostics.length > 0 && { diagnostics }),
  };
}
