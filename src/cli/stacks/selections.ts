import type { Command } from "commander";
import type { ActiveStack, SelectionState, SelectionTarget } from "../../index.js";
import type { Cli } from "../cli.js";
import { table } from "../terminal.js";
import { answering, fieldsText } from "./actions.js";
import { placementFields } from "./stacks.js";

export function addSelectionCommands(cli: Cli): void {
  const changed = ({ state }: { state: SelectionState }) => stateText(state);

  withTarget(
    cli.command(
      "stacks use <stack>",
      "select a stack for a session or an agent, or with neither as the default",
      "stacks use Story --agent main",
    ),
  ).action(answering(cli, (view, stack: string, target: SelectionTarget) => view.stacks.use(stack, target), changed));

  withTarget(
    cli.command(
      "stacks clear",
      "clear a session's or an agent's selection, or with neither the default",
      "stacks clear --agent main",
    ),
  ).action(answering(cli, (view, target: SelectionTarget) => view.stacks.clear(target), changed));

  withTarget(
    cli.command(
      "active",
      "show the stack that applies: the session's, else the agent's, else the default",
      "active --agent main",
    ),
  ).action(answering(cli, (view, target: SelectionTarget) => view.stacks.active(target), activeText));

  cli
    .command("state", "list the selected stacks", "state")
    .action(answering(cli, (view) => view.stacks.state(), stateText));
}

function withTarget(command: Command): Command {
  return command.option("--agent <id>", "an agent's id").option("--session <key>", "a session's key");
}

function stateText({ defaultStackId, stackByAgentId, stackBySessionKey }: SelectionState): string {
  const rows = [
    ...(defaultStackId === undefined ? [] : [["default", "", defaultStackId]]),
    ...Object.entries(stackByAgentId).map((selection) => ["agent", ...selection]),
    ...Object.entries(stackBySessionKey).map((selection) => ["session", ...selection]),
  ];
  return table(["Level", "For", "Stack"], rows, "No stack is selected.");
}

function activeText(active: ActiveStack): string {
  if (active.scope === "none") return "No stack is selected.";
  return fieldsText({
    Stack: active.stackName,
    Id: active.stackId,
    Level: active.scope,
    Renderer: active.preferredRenderer,
    Cache: active.cacheSource === "artifact" ? "warm" : "compiled now",
    ...placementFields(active),
    Rules: active.regexRuleCount,
  });
}
