import type { CacheVerdict, OwnerView } from "../../index.js";
import type { Cli } from "../cli.js";
import { oneLine } from "../terminal.js";
import { answering, counted, fieldsText } from "./actions.js";

export function addCacheCommands(cli: Cli): void {
  cli.command("cache", "look after the compiled stacks, and count reused searches", "cache stats");

  cli
    .command("cache stats", "count the cold, warm, stale and orphaned artifacts", "cache stats")
    .action(answering(cli, statsOf, statsText));

  cli.command("cache warm", "compile each stack that is cold or stale", "cache warm").action(
    cli.action(async (run) => {
      const progress = await run.progress("Compiling");
      const warmed = await (await run.view()).stacks.cache.warm({ onProgress: progress.update });
      progress.stop();
      await run.show(
        warmed,
        ({ compiled, alreadyWarm }) => `Compiled ${counted(compiled, "stack")}; ${alreadyWarm} already warm.`,
      );
    }),
  );

  cli.command("cache gc", "remove orphaned and stale artifacts", "cache gc").action(
    answering(
      cli,
      (view) => view.stacks.cache.gc(),
      ({ removed }) => `Removed ${counted(removed, "artifact")}.`,
    ),
  );

  cli.command("cache verify", "compile each cached stack again, and compare", "cache verify").action(
    cli.action(async (run) => {
      const verdict = await (await run.view()).stacks.cache.verify();
      if (!verdict.ok) process.exitCode = 1;
      await run.show(verdict, verdictText);
    }),
  );
}

async function statsOf(view: OwnerView) {
  return { ...(await view.stacks.cache.stats()), search: await view.searchTools.stats() };
}

function statsText({ layers, stacks, selections, artifacts, search }: Awaited<ReturnType<typeof statsOf>>): string {
  const { stored, tracked, warm, stale, cold, orphaned } = artifacts;
  return fieldsText({
    Layers: layers,
    Stacks: `${stacks}: ${cold} cold, ${warm} warm, ${stale} stale`,
    Artifacts: `${stored} stored: ${tracked} tracked, ${orphaned} orphaned`,
    Default: selections.defaultStackId ?? "none",
    Selections: `${counted(selections.agents, "agent")}, ${counted(selections.sessions, "session")}`,
    Search:
      search.reuseRate === null
        ? "not used yet"
        : `${Math.round(search.reuseRate * 100)}% reused: ${counted(search.reuses, "reuse")}, ${counted(search.runs, "run")}`,
  });
}

function verdictText({ ok, checked, problems }: CacheVerdict): string {
  if (ok) return `Checked ${counted(checked, "artifact")}: no differences.`;
  const causes = {
    stale: "its artifact is damaged or out of date",
    different: "its artifact differs from a new compile",
  };
  return [
    ...problems.map(({ stackId, problem }) => oneLine(`${stackId}: ${causes[problem]}.`)),
    'To cure them, delete the folder "cache" in the data directory. It is made again on need.',
  ].join("\n");
}
