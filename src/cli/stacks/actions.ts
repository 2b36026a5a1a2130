import type { Command } from "commander";
import type { Insertion, LayerEdit, OwnerView } from "../../index.js";
import type { Cli } from "../cli.js";
import { oneLine } from "../terminal.js";

/** The action of a command that makes one call and prints its answer. */
export function answering<Args extends unknown[], T>(
  cli: Cli,
  call: (view: OwnerView, ...args: Args) => Promise<T>,
  render: (answer: T) => string,
) {
  return cli.action(async (run, ...args: Args) => run.show(await call(await run.view(), ...args), render));
}

export function withNeighbour(command: Command, noun: string): Command {
  return command
    .option(`--before <${noun}>`, "put it ahead of this one")
    .option(`--after <${noun}>`, "put it behind this one");
}

/** What an edit did, and to which stacks. */
export function editText(done: string, { affectedStackIds, updatedStacks }: LayerEdit): string {
  return [
    oneLine(`${done} ${counted(affectedStackIds.length, "stack")} affected.`),
    ...updatedStacks.map(({ name, preferredRenderer }) => oneLine(`"${name}" now prefers ${preferredRenderer}.`)),
  ].join("\n");
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function insertionText(insertion: Insertion): string {
  return insertion.kind === "relative" ? "relative" : `depth ${insertion.depth}, order ${insertion.order}`;
}

/** Labelled lines; those without a value are left out. */
export function fieldsText(fields: Record<string, string | number | undefined>): string {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined && value !== "");
  const width = Math.max(...given.map(([label]) => label.length));
  return given.map(([label, value]) => `${label.padEnd(width)}  ${oneLine(String(value))}`).join("\n");
}

export function sections(...parts: (string | false)[]): string {
  return parts.filter(Boolean).join("\n\n");
}
