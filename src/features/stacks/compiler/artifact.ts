import { mapInSlices } from "../../../domain/sliced-lists.js";
import { pause } from "../../../domain/time-slice.js";
import { faultOf } from "../../../engine/import/broken-rules.js";
import { hashOf, layerDiagnostics } from "./layer.js";
import {
  distinctLayers,
  type Entry,
  type HookSlot,
  layoutOf,
  type Part,
  type Placement,
  planDiagnostics,
  planEntries,
} from "./planner.js";

/** Raise it whenever the same layers could compile to another artifact. */
export const plannerVersion = 1;

export interface PlacementSummary {
  /** Entries. */
  hook: Record<HookSlot, number>;
  /** Messages. */
  engine: { beforeHistory: number; afterHistory: number; absolute: number };
}

/** A compiled stack. It points into its layers and copies none of their text. */
export interface Artifact {
  steps: { part: number; fragment: number; placement: Placement }[];
  rules: { part: number; rule: number }[];
  placementSummary: PlacementSummary;
  diagnosticsSummary: string[];
  injectionSizes: { prependSystemContext: number; appendSystemContext: number; prependContext: number };
}

/** It changes with the content of any of the stack's layers, and with nothing else but the stack's own list. */
export function artifactKey(stackId: string, parts: readonly { layerHash: string; scopeId: string }[]): string {
  return hashOf([stackId, parts.map(({ layerHash, scopeId }) => [layerHash, scopeId])]);
}

export async function compileStack(parts: readonly Part[]): Promise<Artifact> {
  const entries = await planEntries(parts);
  const { hook, beforeHistory, afterHistory, absolute } = await layoutOf(entries);
  const layers = distinctLayers(parts);
  const ofLayers = await mapInSlices(layers, ({ layer }) => layerDiagnostics(layer));
  const diagnostics = [...ofLayers.flat(), ...(await planDiagnostics(parts, entries))];
  const rules: Artifact["rules"] = [];
  for (const { part, layer } of layers) {
    for (const [rule, script] of layer.preset.regexScripts.entries()) {
      await pause();
      if (script.enabled && script.stage !== "display" && !faultOf(script)) rules.push({ part, rule });
    }
  }
  // As if they were joined by empty lines.
  const size = (slot: Entry[]) =>
    Math.max(
      0,
      slot.reduce((sum, { fragment }) => sum + fragment.text.length + 2, -2),
    );
  return {
    steps: await mapInSlices(entries, ({ part, fragment, placement }) => ({
      part,
      fragment: fragment.index,
      placement,
    })),
    rules,
    placementSummary: {
      hook: { prependSystem: hook.prependSystem.length, appendSystem: 0, prependContext: hook.prependContext.length },
      engine: { beforeHistory: beforeHistory.length, afterHistory: afterHistory.length, absolute: absolute.length },
    },
    diagnosticsSummary: [...new Set(diagnostics.map(({ code }) => code))],
    injectionSizes: {
      prependSystemContext: size(hook.prependSystem),
      appendSystemContext: 0,
      prependContext: size(hook.prependContext),
    },
  };
}
