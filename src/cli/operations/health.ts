import type { Cli } from "../cli.js";
import type { Invocation } from "../invocation.js";
import { oneLine, table } from "../terminal.js";
import { countsText, resumable, wholeStore, wholeStoreOptions } from "./whole-store.js";

export function addHealthCommands(cli: Cli): void {
  cli.command("verify", "check every event, and every view against a fresh fold", "verify").action(cli.action(verify));
  cli
    .command("rebuild [projection]", "make the views again from the log; it resumes if interrupted", "rebuild messages")
    .action(cli.action(rebuild));
  cli.command("projections", "look at the projections", "projections status");
  cli
    .command("projections status", "show each projection's version and lag", "projections status")
    .action(cli.action(status));
  cli.command("doctor", "check that lorelog can run here", "doctor").action(cli.action((run) => doctor(run, cli)));
}

async function verify(run: Invocation): Promise<void> {
  const options = await wholeStoreOptions(run);
  const { verifyDataDir } = await import("../../index.js");
  const bar = await run.progress("Verifying");
  const check = await verifyDataDir({ ...options, onProgress: bar.update });
  bar.stop();
  const faults = check.problems.map(({ message }) => oneLine(message));
  await run.show(check, () => (check.ok ? `All is sound: ${countsText(check)}.` : faults.join("\n")));
  if (!check.ok) throw new Error(`The data is damaged. ${faults[0]}`);
}

async function rebuild(run: Invocation, projection: string | undefined): Promise<void> {
  const operations = await wholeStore(run);
  const rebuilt = await resumable(run, "Rebuilding", (options) => operations.rebuild({ projection, ...options }));
  const names = rebuilt.projections.join(", ");
  await run.show(
    rebuilt,
    () => `${rebuilt.resumed ? "Finished rebuilding" : "Rebuilt"} ${names} from ${countsText(rebuilt)}.`,
  );
}

async function status(run: Invocation): Promise<void> {
  const statuses = await (await wholeStore(run)).projections();
  const rows = statuses.map(({ name, version, lag }) => [name, version, lag]);
  await run.show(statuses, () => table(["projection", "version", "lag (events)"], rows));
}

async function doctor(run: Invocation, { defaults }: Cli): Promise<void> {
  const options = await run.engineOptions();
  const { diagnose } = await import("../../index.js");
  const findings = [...(await diagnose(options)), ...((await defaults.checks?.(run)) ?? [])];
  const lines = findings.map(({ status, check, detail }) => `${status.padEnd(9)}${check.padEnd(16)}${oneLine(detail)}`);
  await run.show(findings, () => lines.join("\n"));
  const failed = findings.filter(({ status }) => status === "failed").map(({ check }) => check);
  if (failed.length > 0) throw new Error(`Failed: ${failed.join(", ")}.`);
}
