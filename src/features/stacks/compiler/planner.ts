import type { Role } from "../../../domain/message.js";
import { mapInSlices } from "../../../domain/sliced-lists.js";
import { pause } from "../../../domain/time-slice.js";
import { brokenRules } from "../../../engine/import/broken-rules.js";
import type { Anchor, Fragment, Layer, Scope } from "./layer.js";

/** One scope of one layer, as a stack lists it. */
export interface Part {
  layerId: string;
  scopeId: string;
  layer: Layer;
}

export const hookSlots = ["prependSystem", "appendSystem", "prependContext"] as const;
export type HookSlot = (typeof hookSlots)[number];
/** `none` is an entry without text of its own. */
export type Placement = HookSlot | "beforeHistory" | "afterHistory" | "absolute" | "none";

const reasons = {
  "marker-content-ignored": "is a marker with text, which is sent ahead of what the marker stands for",
  "engine-required-absolute-insertion": "goes into the history at a depth",
  "engine-required-non-system-role": "has another role than system",
  "engine-required-anchor-relative": "stands next to a marker",
  "engine-required-sequence-boundary": "comes behind a prompt that no hook can carry",
};
export type Reason = keyof typeof reasons;

export interface Entry {
  key: string;
  /** Which of the stack's parts it is from. */
  part: number;
  fragment: Fragment;
  historySegment: "before-history" | "after-history" | "no-history";
  previousAnchorBinding?: Anchor;
  nextAnchorBinding?: Anchor;
  placement: Placement;
  /** Why no hook can carry it. */
  reason?: Reason;
}

export interface PlanDiagnostic {
  code: string;
  severity: "info" | "warn";
  layerId: string;
  scopeId: string;
  fragmentId?: string;
  entryKey?: string;
  ruleId?: string;
  message: string;
}

export const maxDepth = 10_000;

export function scopeIn({ layer, scopeId }: Part): Scope | undefined {
  return layer.scopes.find(({ id }) => id === scopeId);
}

export function hasBadDepth({ insertion }: Fragment): boolean {
  return (
    insertion.kind === "absolute" &&
    !(Number.isInteger(insertion.depth) && insertion.depth >= 0 && insertion.depth <= maxDepth)
  );
}

const anchorOf = ({ marker, anchorBinding }: Fragment) => (marker ? anchorBinding : undefined);
const isPlain = ({ marker, role, insertion }: Fragment) =>
  !marker && role === "system" && insertion.kind === "relative";

/** The stack's enabled entries, each with its place. */
export async function planEntries(parts: readonly Part[]): Promise<Entry[]> {
  const entries = await joined(parts);
  await pause();
  let run: HookSlot | undefined = "prependSystem";
  for (const entry of entries) {
    const { fragment } = entry;
    const blank = fragment.text.trim() === "";
    if (blank && !fragment.marker) continue;
    if (run && isPlain(fragment)) {
      entry.placement = run;
      continue;
    }
    run = anchorOf(fragment) === "chat-history" ? "prependContext" : undefined;
    if (blank || hasBadDepth(fragment)) continue;
    entry.reason = reasonFor(entry);
    if (fragment.insertion.kind === "absolute") entry.placement = "absolute";
    else entry.placement = entry.historySegment === "after-history" ? "afterHistory" : "beforeHistory";
  }
  return entries;
}

async function joined(parts: readonly Part[]): Promise<Entry[]> {
  const enabled = parts.flatMap((from, part) =>
    (scopeIn(from)?.entries ?? []).filter(({ enabled }) => enabled).map(({ fragment }) => ({ from, part, fragment })),
  );
  const history = enabled.findIndex(({ fragment }) => anchorOf(fragment) === "chat-history");
  let anchor: Anchor | undefined;
  const entries = await mapInSlices(enabled, ({ from, part, fragment }, n): Entry => {
    const previousAnchorBinding = anchor;
    anchor = anchorOf(fragment) ?? anchor;
    const side = n <= history ? "before-history" : "after-history";
    const key = `${from.layerId}:${from.scopeId}:${fragment.id}:${n}`;
    return {
      key,
      part,
      fragment,
      historySegment: history < 0 ? "no-history" : side,
      previousAnchorBinding,
      placement: "none",
    };
  });
  anchor = undefined;
  for (const entry of entries.toReversed()) {
    entry.nextAnchorBinding = anchor;
    anchor = anchorOf(entry.fragment) ?? anchor;
  }
  return entries;
}

function reasonFor({ fragment, previousAnchorBinding, nextAnchorBinding }: Entry): Reason {
  if (fragment.marker) return "marker-content-ignored";
  if (fragment.insertion.kind === "absolute") return "engine-required-absolute-insertion";
  if (fragment.role !== "system") return "engine-required-non-system-role";
  const anchored = [previousAnchorBinding, nextAnchorBinding].some((anchor) => anchor && anchor !== "chat-history");
  return anchored ? "engine-required-anchor-relative" : "engine-required-sequence-boundary";
}

/** The first part of each layer, with its place in the stack. */
export function distinctLayers(parts: readonly Part[]): (Part & { part: number })[] {
  return parts.flatMap((from, part) =>
    parts.findIndex(({ layer }) => layer === from.layer) === part ? { ...from, part } : [],
  );
}

export async function planDiagnostics(parts: readonly Part[], entries: readonly Entry[]): Promise<PlanDiagnostic[]> {
  const placed = await mapInSlices(entries, ({ key: entryKey, part, fragment, reason }): PlanDiagnostic[] => {
    if (!reason) return [];
    const { layerId, scopeId } = parts[part] as Part;
    const severity = fragment.marker ? "warn" : "info";
    const message = `"${fragment.name}" ${reasons[reason]}.`;
    return [{ code: reason, severity, layerId, scopeId, fragmentId: fragment.id, entryKey, message }];
  });
  return [...placed.flat(), ...faultsOf(parts)];
}

/** What the stack lists and cannot send. */
export function faultsOf(parts: readonly Part[]): PlanDiagnostic[] {
  const fault = ({ layerId, scopeId }: Part, code: string, message: string, subject = {}): PlanDiagnostic => ({
    code,
    severity: "warn",
    layerId,
    scopeId,
    ...subject,
    message,
  });
  const inScopes = parts.flatMap((part) => {
    const scope = scopeIn(part);
    if (!scope)
      return fault(
        part,
        "missing-scope",
        `The layer "${part.layer.preset.name}" has no scope "${part.scopeId}", so it adds no prompts.`,
      );
    return scope.entries
      .filter(({ enabled, fragment }) => enabled && hasBadDepth(fragment))
      .map(({ fragment: { id, name } }) =>
        fault(part, "invalid-depth", `"${name}" is not sent: its depth is not a whole number from 0 to ${maxDepth}.`, {
          fragmentId: id,
        }),
      );
  });
  const inRules = distinctLayers(parts).flatMap((part) =>
    brokenRules(part.layer.preset.regexScripts.filter(({ enabled }) => enabled)).map(({ id, name, reason }) =>
      fault(part, "invalid-regex", `The rule "${name}" is skipped. ${reason}`, { ruleId: id }),
    ),
  );
  return [...inScopes, ...inRules];
}

/** What the context engine inserts. */
export interface EngineMessage {
  entries: Entry[];
  role: Role;
  text: string;
}

export interface Layout {
  hook: Record<HookSlot, Entry[]>;
  beforeHistory: EngineMessage[];
  afterHistory: EngineMessage[];
  /** Newest first. */
  absolute: (EngineMessage & { depth: number; order: number })[];
}

const newestFirst: Record<Role, number> = { system: 0, user: 1, assistant: 2 };

export async function layoutOf(entries: readonly Entry[]): Promise<Layout> {
  const at = (wanted: Placement) => entries.filter(({ placement }) => placement === wanted);
  const single = (entry: Entry) => ({ entries: [entry], role: entry.fragment.role, text: entry.fragment.text.trim() });
  const merged = new Map<string, Layout["absolute"][number]>();
  for (const entry of at("absolute")) {
    await pause();
    const { insertion, role, text } = entry.fragment;
    if (insertion.kind !== "absolute") continue;
    const { depth, order } = insertion;
    const message = merged.get(`${depth} ${order} ${role}`);
    if (message) {
      message.entries.push(entry);
      message.text += `\n${text.trim()}`;
    } else merged.set(`${depth} ${order} ${role}`, { ...single(entry), depth, order });
  }
  return {
    hook: { prependSystem: at("prependSystem"), appendSystem: [], prependContext: at("prependContext") },
    beforeHistory: await mapInSlices(at("beforeHistory"), single),
    afterHistory: await mapInSlices(at("afterHistory"), single),
    absolute: [...merged.values()].sort(
      (a, b) => a.depth - b.depth || b.order - a.order || newestFirst[a.role] - newestFirst[b.role],
    ),
  };
}
