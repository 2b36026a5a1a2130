import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type { Invocation } from "../cli/invocation.js";
import type { diagnose } from "../index.js";
import type { HostApi } from "./host.js";
import { findBooks } from "./session-chat.js";
import { lackText, missingPermission, missingSlot, sillyClawDirOf } from "./settings.js";

type Finding = Awaited<ReturnType<typeof diagnose>>[number];

function finding(
  check: string,
  fault: string | undefined | false,
  otherwise: string,
  status: Finding["status"] = "warning",
): Finding {
  return fault ? { check, status, detail: fault } : { check, status: "ok", detail: otherwise };
}

/** What `doctor` adds inside OpenClaw. */
export async function hostChecks(api: HostApi, run: Invocation): Promise<Finding[]> {
  const [permission, slot] = [missingPermission(api), missingSlot(api)];
  // `doctor` makes no data directory, and its own checks say why one does not open.
  const engine = existsSync(run.flags.dataDir) ? await run.engine().catch(() => undefined) : undefined;
  const state = await engine?.stacks.state();
  const selections = state
    ? Object.keys({ ...state.stackByAgentId, ...state.stackBySessionKey }).length + (state.defaultStackId ? 1 : 0)
    : 0;
  const { lorebooks = [], lorebooksByAgent = {} } = api.pluginConfig ?? {};
  const books = [lorebooks, ...Object.values(lorebooksByAgent)].flat();
  const missing = engine ? (await findBooks(engine, books)).missing : books;

  const folder = sillyClawDirOf(api);
  const files = await readdir(join(folder, "v2", "layers")).catch((): string[] => []);
  const layers = (await engine?.layers.list()) ?? [];
  const unimported = files.length > 0 && !layers.some(({ id }) => files.includes(`${id}.json`));
  const sillyClaw =
    (api.config.plugins?.entries?.sillyclaw?.enabled &&
      "SillyClaw is still enabled. Run: openclaw plugins disable sillyclaw") ||
    (unimported && `${folder} holds SillyClaw's data. Run: openclaw lorelog import-sillyclaw`);
  return [
    finding("prompt hook", permission && lackText(permission), "allowed", "failed"),
    finding("context engine", slot && lackText(slot), "lorelog has the slot"),
    finding(
      "selection",
      selections === 0 && "No stack is selected, so no request changes. Run: openclaw lorelog stacks use <stack>",
      `${selections} made`,
    ),
    finding(
      "lorebooks",
      missing.length > 0 && `Not found: ${missing.join(", ")}. Run: openclaw lorelog import <file>`,
      `${books.length} configured`,
    ),
    finding("SillyClaw", sillyClaw, "nothing to import"),
  ];
}
