import type { HostDiagnostic } from "../cli/cli.js";
import type { OwnerView, StackPreview } from "../index.js";
import type { HostApi } from "./host.js";
import { rowsBehind } from "./placement.js";
import { missingPermission, missingSlot } from "./settings.js";

type Row = StackPreview["rows"][number];

const limits = {
  "host-not-sent": "is not sent, for lack of the slot or the permission. Run: openclaw lorelog doctor",
  "host-no-prefill": "is not sent: no assistant message can follow the current one",
  "host-appended": "is sent as text at the end of the current user message, which nothing can follow",
  "host-moved-ahead": "is sent ahead of the current user message, since the prompt hook may not run",
  "host-role-changed": "is sent as a user message, since OpenClaw drops system messages from the history",
  "host-marker-unfilled":
    "stays empty: OpenClaw puts the workspace files into its own system prompt, where nothing can stand next to them",
  "host-current-message": "rewrites a user message only from the next turn on",
  "host-settings-unused": "are not sent: OpenClaw sets the context size, the samplers and any prefill",
};
type Limit = keyof typeof limits;

const workspaceMarkers = new Set(["persona", "description", "personality", "scenario"]);

function limitOf(row: Row, behind: boolean, has: { hook: boolean; engine: boolean }): Limit | undefined {
  const { placement, role, marker = "" } = row;
  if (marker === "history") return undefined;
  if (workspaceMarkers.has(marker)) return "host-marker-unfilled";
  const inHook = has.hook && (placement === "prependSystem" || placement === "prependContext");
  if (!inHook && !has.engine) return "host-not-sent";
  if (behind && role === "assistant") return "host-no-prefill";
  if (behind) return has.hook ? "host-appended" : "host-moved-ahead";
  return inHook || (role ?? "system") !== "system" ? undefined : "host-role-changed";
}

/** Each entry and rule of a stack that reaches the model otherwise than it is written, as the host is set up now. */
export async function hostDiagnostics(api: HostApi, view: OwnerView, stack: string): Promise<HostDiagnostic[]> {
  const has = { hook: !missingPermission(api), engine: !missingSlot(api) };
  const { rows } = await view.stacks.preview(stack);
  const { regexArtifact, layers } = await view.stacks.inspect(stack);
  const say = (code: Limit, subject: string, key = {}): HostDiagnostic => ({
    code,
    severity: code === "host-not-sent" || code === "host-no-prefill" ? "warn" : "info",
    ...key,
    message: `${subject} ${limits[code]}${limits[code].includes("Run:") ? "" : "."}`,
  });

  const behind = new Set(rowsBehind(rows));
  const ofEntries = rows.flatMap((row) => {
    const limit = limitOf(row, behind.has(row), has);
    return limit ? say(limit, `"${row.name}"`, { entryKey: row.key }) : [];
  });
  const ofRules = regexArtifact.rules.flatMap(({ key: ruleKey, name, placements, minDepth }) => {
    if (!has.engine) return say("host-not-sent", `What the rule "${name}" makes of the history`, { ruleKey });
    const reachesCurrent = placements.includes("user-input") && (minDepth ?? 0) <= 0;
    return reachesCurrent ? say("host-current-message", `The rule "${name}"`, { ruleKey }) : [];
  });
  const ofSettings = layers.slice(0, 1).map(({ name }) => say("host-settings-unused", `The settings of "${name}"`));
  return [...ofEntries, ...ofRules, ...ofSettings];
}
