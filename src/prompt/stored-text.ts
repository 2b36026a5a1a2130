import type { Diagnostic } from "../domain/diagnostic.js";
import type { Effects } from "../domain/effects.js";
import type { Role } from "../domain/message.js";
import type { RegexScript } from "../domain/regex-script.js";
import type { ScriptRunner } from "../domain/script-runner.js";
import type { PromptInput } from "./input.js";
import { greetingItems, type Item } from "./item.js";
import { Catalogue } from "./lore/catalogue.js";
import { Pacer } from "./pacer.js";
import { hasPlaceholderSyntax } from "./placeholders/template.js";
import { Chains, runsAt, type Target } from "./regex/chain.js";
import { type Origin, Rewriter } from "./regex/rewriter.js";
import { toWorkingText } from "./sealed-text.js";
import { ScriptedBuild } from "./templates/scripted-build.js";
import { asTyped } from "./typed-text.js";
import { Workspace } from "./workspace.js";

/** A text as it is to be stored, and what making it wrote. */
export interface Prepared {
  text: string;
  effects: Effects;
  diagnostics: Diagnostic[];
}

export interface ScriptTools {
  scripts: ScriptRunner;
}

function prepared(workspace: Workspace, text: string): Prepared {
  return { text, effects: workspace.effects(), diagnostics: workspace.diagnostics };
}

export function rewriteForStorage(
  workspace: Workspace,
  { scripts }: ScriptTools,
  text: string,
  target: Target,
  origin: Origin,
): Promise<string> {
  return new Rewriter(workspace, scripts).one(text, new Chains(workspace, "stored").for(target), origin);
}

function expandMessage(workspace: Workspace, text: string): string {
  return workspace.finish(workspace.expand(workspace.guard(text)));
}

/** Message 0 expanded; undefined when that changes nothing. */
export function expandFirstMessage(workspace: Workspace): string | undefined {
  const { first } = workspace.input.history;
  if (!first || !hasPlaceholderSyntax(first.text)) return undefined;
  const text = workspace.withinMessageLimits(() => expandMessage(workspace, first.text), first);
  return text === first.text ? undefined : text;
}

/** Opens an imported chat. Undefined when its first message is not the character's, or has nothing to expand. */
export async function prepareFirstMessage(input: PromptInput): Promise<Prepared | undefined> {
  const { first } = input.history;
  if (!first || first.role === "user" || first.hidden) return undefined;
  // Deliberate, as in SillyTavern: a group's chat opens before anyone speaks, and before its variables are loaded.
  const opening = input.group ? { ...input, speaker: undefined, variables: new Map() } : input;
  const workspace = await Workspace.open(opening, "normal");
  const text = expandFirstMessage(workspace);
  if (text === undefined) return undefined;
  const result = prepared(workspace, text);
  return input.group ? { ...result, effects: { ...result.effects, variables: [] } } : result;
}

async function prepareGreeting(input: PromptInput, item: Item, tools: ScriptTools): Promise<Prepared> {
  const workspace = await Workspace.open(input, "normal");
  const { text: outlined, expand } = workspace.openItem(item);
  const piece = expand(await rewriteForStorage(workspace, tools, outlined, "ai-output", "author"));
  await workspace.runPreGen(tools.scripts, [piece.text]);
  const scripted =
    workspace.extensions && new ScriptedBuild(workspace, tools.scripts, await Catalogue.of(input, workspace.pacer));
  const rendered = (await scripted?.renderPieces([piece]))?.get(piece) ?? piece;
  // Where messages may hold any macro, the helper macros stay in the greeting and follow the state.
  if (input.settings.messageMacros === "all") workspace.helperMacros = undefined;
  return prepared(workspace, workspace.finish(rendered.text));
}

/** The greetings of a new chat, each made from the same starting state. */
export async function prepareGreetings(input: PromptInput, tools: ScriptTools): Promise<Prepared[]> {
  const items = input.speaker ? greetingItems(input.speaker) : [];
  const greetings: Prepared[] = [];
  const pacer = new Pacer(input.stream);
  for (const item of items[0]?.text ? items : items.slice(1)) {
    await pacer.pause();
    greetings.push(await prepareGreeting(input, item, tools));
  }
  return greetings;
}

/** A new message, which `input.history` does not hold yet. One that passes a placeholder limit is refused. */
export async function prepareMessage(
  input: PromptInput,
  { role, text }: { role: Role; text: string },
  tools: ScriptTools,
): Promise<Prepared> {
  const workspace = await Workspace.open(input, "normal");
  const rewritten = await rewriteForStorage(
    workspace,
    tools,
    role === "user" && input.settings.messageMacros === "all" ? asTyped(text) : text,
    role === "user" ? "user-input" : "ai-output",
    "message",
  );
  return prepared(
    workspace,
    workspace.meter.forMessage(() => expandMessage(workspace, rewritten)),
  );
}

/** The texts with their placeholders expanded. What those write is thrown away. */
export async function expandTexts(
  input: PromptInput,
  texts: readonly string[],
  origin: "author" | "message",
): Promise<string[]> {
  const workspace = await Workspace.open(input, "normal");
  return texts.map((text) => {
    if (origin === "author") return workspace.finish(workspace.expand(toWorkingText(text)));
    return workspace.withinMessageLimits(() => expandMessage(workspace, text)) ?? text;
  });
}

/** False means that `prepareMessage` would give the text back unchanged, with no effects. */
export function needsPreparing(text: string, scripts: readonly (readonly RegexScript[])[]): boolean {
  return (
    hasPlaceholderSyntax(text) ||
    text.includes("\r") ||
    scripts.some((list) => list.some((script) => runsAt(script, "stored")))
  );
}

/**
 * What to store as the user's message before a normal generation that follows none of theirs. In a chat that was just
 * imported, nothing has been typed, whoever spoke last.
 */
export async function emptyTurnText({ plan, history }: PromptInput, justImported = false): Promise<string | undefined> {
  const text = plan.texts.sendIfEmpty.trim();
  return text && (justImported || (await history.newest(1))[0]?.role !== "user") ? text : undefined;
}
