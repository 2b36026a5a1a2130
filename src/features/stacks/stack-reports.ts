import type { Json } from "../../domain/json.js";
import { mapInSlices } from "../../domain/sliced-lists.js";
import type { StoredArtifact } from "./artifact-store.js";
import type { Artifact } from "./compiler/artifact.js";
import { hashOf, layerDiagnostics } from "./compiler/layer.js";
import {
  distinctLayers,
  type EngineMessage,
  type Entry,
  layoutOf,
  type Part,
  planDiagnostics,
  planEntries,
} from "./compiler/planner.js";
import { rulesOf } from "./compiler/stack-plan.js";
import { reachOf } from "./layer-reports.js";
import { briefOf, type Stack } from "./stack-library.js";

// These shapes are SillyClaw's. None of them holds a prompt's text.

export const workspaceBindings: Json = {
  persona: { kind: "file", path: "USER.md" },
  character: { kind: "files", paths: ["SOUL.md", "IDENTITY.md"] },
};

type Compiled = StoredArtifact & { parts: Part[] };

export type StackDetail = ReturnType<typeof stackDetail>;
export type StackSummary = ReturnType<typeof stackSummary>;
export type StackInspection = Awaited<ReturnType<typeof inspection>>;
export type StackDiagnostics = Awaited<ReturnType<typeof diagnostics>>;

export function stackDetail({ id, name, owner, row, preferredRenderer }: Stack) {
  return {
    schemaVersion: 2,
    id,
    name,
    owner: owner || undefined,
    layers: row.parts.map(({ layer, scopeId }) => ({ layerId: layer.id, scopeId })),
    preferredRenderer,
    contentBindings: structuredClone(row.contentBindings ?? workspaceBindings),
  };
}

export function stackSummary(stack: Stack, state: StoredArtifact | "stale" | "cold") {
  const { id, name, owner, row, preferredRenderer, updatedAt } = stack;
  const artifact: Artifact | undefined = typeof state === "object" ? state.artifact : undefined;
  return {
    id,
    name,
    owner: owner || undefined,
    layerIds: row.parts.map(({ layer }) => layer.id),
    scopeIds: row.parts.map(({ scopeId }) => scopeId),
    updatedAt: new Date(updatedAt).toISOString(),
    hash: hashOf(stackDetail(stack)),
    artifactKey: state === "cold" ? undefined : stack.key,
    placementSummary: artifact?.placementSummary,
    preferredRenderer,
    diagnosticsSummary: artifact?.diagnosticsSummary ?? [],
  };
}

function entryReport({ key, fragment, historySegment, previousAnchorBinding, nextAnchorBinding }: Entry) {
  const { name, role, text, insertion, anchorBinding } = fragment;
  return {
    key,
    name,
    role,
    chars: text.length,
    insertion: { ...insertion },
    historySegment,
    anchorBinding,
    previousAnchorBinding,
    nextAnchorBinding,
  };
}

function messageReport<Message extends EngineMessage>({ entries, role, text, ...place }: Message) {
  return { entryKeys: entries.map(({ key }) => key), role, chars: text.length, ...place };
}

export async function inspection(stack: Stack, { parts, key, createdAt, artifact }: Compiled) {
  const entries = await planEntries(parts);
  const { hook, beforeHistory, afterHistory, absolute } = await layoutOf(entries);
  const rules = rulesOf(artifact, parts).map(({ layerId, script }, n) => ({
    key: `${stack.id}:${layerId}:${script.id}:${n}`,
    layerId,
    ruleId: script.id,
    name: script.name,
    ...reachOf(script),
  }));
  return {
    stack: { ...briefOf(stack), layers: stackDetail(stack).layers },
    layers: distinctLayers(parts).map(({ layerId: id, layer: { preset, fragments, scopes } }) => ({
      id,
      name: preset.name,
      fragments: fragments.length,
      scopes: scopes.length,
    })),
    placementSummary: artifact.placementSummary,
    diagnosticsSummary: artifact.diagnosticsSummary,
    artifact: { key, createdAt },
    regexArtifact: { count: rules.length, rules },
    injectionSizes: artifact.injectionSizes,
    hookEnvelope: {
      prependSystem: await mapInSlices(hook.prependSystem, entryReport),
      appendSystem: await mapInSlices(hook.appendSystem, entryReport),
      prependContext: await mapInSlices(hook.prependContext, entryReport),
    },
    engineArtifact: {
      beforeHistory: await mapInSlices(beforeHistory, messageReport),
      afterHistory: await mapInSlices(afterHistory, messageReport),
      absolute: await mapInSlices(absolute, messageReport),
    },
    engineInsertions: (
      await mapInSlices(entries, (entry) => (entry.reason ? { reason: entry.reason, ...entryReport(entry) } : []))
    ).flat(),
  };
}

export async function diagnostics(stack: Stack, { parts, artifact }: Compiled) {
  return {
    stack: briefOf(stack),
    placementSummary: artifact.placementSummary,
    diagnosticsSummary: artifact.diagnosticsSummary,
    importDiagnostics: distinctLayers(parts).flatMap(({ layerId, layer }) =>
      layerDiagnostics(layer).map((diagnostic) => ({ layerId, layerName: layer.preset.name, ...diagnostic })),
    ),
    planDiagnostics: await planDiagnostics(parts, await planEntries(parts)),
  };
}
