import { createInterface } from "node:readline";
import colors from "picocolors";
import type { EditorContext, OwnerView, Proposal, ToolUse } from "../../index.js";
import type { Cli } from "../cli.js";
import type { Invocation } from "../invocation.js";
import { oneLine, printable } from "../terminal.js";
import { type ScopeFlags, scopeOf, withScopeFlags } from "./scope-flags.js";

interface EditFlags extends ScopeFlags {
  connection?: string;
  yes?: boolean;
}

interface Reviewed extends Proposal {
  status: "applied" | "declined" | "failed";
  error?: string;
}

/** The history names the model that proposed an edit. */
function proposerOf(view: OwnerView, named: string | undefined): string | undefined {
  const connection = view.connections().find((one) => (named === undefined ? one.default : one.name === named));
  if (connection?.provider === "scripted") {
    throw new Error("No model is connected. Set LORELOG_MODEL, or add a connection to the configuration.");
  }
  return connection && `model:${connection.model ?? connection.name}`;
}

function reportUse(use: ToolUse): void {
  process.stderr.write(`${colors.dim(oneLine(`${use.name} ${use.failed ? use.result : use.arguments}`, 100))}\n`);
}

/** An answer that does not come, because the input has ended or was interrupted, is a no. */
async function review(
  run: Invocation,
  editor: EditorContext,
  proposals: Proposal[],
  yes: boolean,
  signal: AbortSignal,
) {
  const { proposalDiff } = await import("./proposal-diff.js");
  const output = run.flags.json ? process.stderr : process.stdout;
  const input = yes ? undefined : createInterface({ input: process.stdin, terminal: false, signal });
  const answers = input?.[Symbol.asyncIterator]();
  const reviewed: Reviewed[] = [];
  for (const [index, proposal] of proposals.entries()) {
    output.write(`[${index + 1}/${proposals.length}] ${proposalDiff(proposal)}\n`);
    if (answers) process.stderr.write("Apply it? [y/N] ");
    const answer = answers ? String((await answers.next()).value) : "y";
    const outcome = /^y(es)?$/i.test(answer.trim())
      ? await outcomeOf(editor, proposal)
      : { status: "declined" as const };
    reviewed.push({ ...proposal, ...outcome });
    output.write(`${"error" in outcome ? colors.red(`failed: ${oneLine(outcome.error)}`) : outcome.status}\n\n`);
  }
  input?.close();
  return reviewed;
}

function outcomeOf(editor: EditorContext, proposal: Proposal) {
  return editor.apply(proposal).then(
    () => ({ status: "applied" as const }),
    (error: Error) => ({ status: "failed" as const, error: error.message }),
  );
}

function tally(reviewed: Reviewed[]): string {
  if (reviewed.length === 0) return "The model proposed nothing.";
  const applied = reviewed.filter(({ status }) => status === "applied").length;
  const hint = applied > 0 ? " To take the latest back, use lorelog cards undo, or books undo." : "";
  return `Applied ${applied} of ${reviewed.length}.${hint}`;
}

export function addEditCommand(cli: Cli): void {
  const command = cli.command(
    "edit <card> <instruction>",
    "let the model propose edits to a card and its lore, and approve each",
    'edit Mira "She has sold her boat. Bring the lore up to date."',
  );
  withScopeFlags(command)
    .option("--connection <name>", "the model to call (default: LORELOG_MODEL, or the configuration's)")
    .option("-y, --yes", "apply every proposal without asking")
    .action(
      cli.action(async (run, card: string, instruction: string, flags: EditFlags) => {
        const view = await run.view();
        const { connection, yes = false } = flags;
        const editor = view.editorContext({ ...(await scopeOf(view, card, flags)), by: proposerOf(view, connection) });
        const signal = run.interruption();
        const answer = await editor.ask(instruction, { connection, signal, onToolUse: reportUse });
        if (answer.exhausted) process.stderr.write("The model ran out of rounds, so its work may be unfinished.\n");
        if (!run.flags.json && answer.text.trim()) process.stdout.write(`${printable(answer.text.trim())}\n\n`);
        const proposals = await review(run, editor, answer.proposals, yes, signal);
        await run.show({ ...answer, proposals }, () => tally(proposals));
        if (proposals.some(({ status }) => status === "failed")) process.exitCode = 1;
      }),
    );
}
