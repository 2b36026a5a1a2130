import type { ImportReport } from "../../domain/import-report.js";
import type { LayerSource } from "../../domain/layer.js";
import type { RegexScript } from "../../domain/regex-script.js";
import { mapInSlices } from "../../domain/sliced-lists.js";
import { isRegexNote } from "../../engine/import/asset-file.js";
import { brokenRules } from "../../engine/import/broken-rules.js";
import type { OwnedListing } from "../../engine/library/listings.js";
import type { LayerRow } from "../../projections/stack-cache.js";
import { type Fragment, featureSummary, layerDiagnostics, type Scope } from "./compiler/layer.js";
import type { OpenLayer } from "./layer-access.js";

// These shapes are SillyClaw's.

export type LayerSummary = ReturnType<typeof layerSummary>;
export type LayerDetail = Awaited<ReturnType<typeof layerDetail>>;
export type LayerOverview = ReturnType<typeof layerOverview>;
export type ScopeSummary = ReturnType<typeof scopeSummary>;
export type ScopeDetail = ReturnType<typeof scopeDetail>;
export type FragmentSummary = ReturnType<typeof fragmentSummary>;
export type RuleSummary = ReturnType<typeof ruleSummaries>[number];
export type RuleDetail = ReturnType<typeof ruleDetail>;
export type RegexImport = ReturnType<typeof regexImport>;

export function layerSummary({ id, owner }: OwnedListing, row: LayerRow) {
  const { name, source, updatedAt, fragmentCount, scopes, absoluteCount, regexCount, enabledRegexCount, hash } = row;
  return {
    id,
    name,
    owner: owner || undefined,
    sourceKind: source?.fileHashSha256 === undefined ? undefined : source.kind,
    updatedAt: new Date(updatedAt).toISOString(),
    fragmentCount,
    scopeCount: scopes.length,
    absoluteCount,
    regexCount,
    enabledRegexCount,
    placementSummary: [...new Set(scopes.map(({ preferredRenderer }) => preferredRenderer))],
    hash,
  };
}

const within = ({ id, preset }: OpenLayer) => ({ layerId: id, layerName: preset.name });

function traitsOf({ name, role, marker, anchorBinding, insertion, featureFlags, text }: Fragment) {
  return { name, role, marker, anchorBinding, insertion, featureFlags, chars: text.length };
}

function identityOf({ id, name, sourceScope, preferredRenderer }: Scope) {
  return { id, name, sourceScope, preferredRenderer };
}

export function scopeSummary(scope: Scope) {
  const { entries } = scope;
  return {
    ...identityOf(scope),
    entries: entries.length,
    enabledEntries: entries.filter(({ enabled }) => enabled).length,
  };
}

export function scopeDetail(layer: OpenLayer, scope: Scope) {
  const entries = scope.entries.map(({ fragment, enabled }, ordinal) => ({
    fragmentId: fragment.id,
    enabled,
    ordinal,
    ...traitsOf(fragment),
    systemPrompt: fragment.systemPrompt,
  }));
  return { ...within(layer), ...identityOf(scope), entries };
}

/** Where each fragment is listed, by its id. */
export function referencesIn({ scopes }: OpenLayer) {
  const references = new Map<string, { scopeId: string; enabled: boolean; ordinal: number }[]>();
  for (const { id: scopeId, entries } of scopes) {
    for (const [ordinal, { fragment, enabled }] of entries.entries()) {
      const listed = references.get(fragment.id) ?? [];
      listed.push({ scopeId, enabled, ordinal });
      references.set(fragment.id, listed);
    }
  }
  return references;
}

export function fragmentSummary(layer: OpenLayer, fragment: Fragment, references = referencesIn(layer)) {
  const { id, systemPrompt, triggerPolicy, forbidOverrides } = fragment;
  return {
    ...within(layer),
    id,
    ...traitsOf(fragment),
    systemPrompt,
    triggerPolicy,
    forbidOverrides,
    referencedBy: references.get(id) ?? [],
  };
}

/** Which text a rule rewrites. `stage` is given only for the kinds that SillyClaw has not. */
export function reachOf({ targets, minDepth, maxDepth, stage }: RegexScript) {
  return { placements: [...targets], minDepth, maxDepth, stage: stage === "prompt" ? undefined : stage };
}

function ruleSummary(layer: OpenLayer, script: RegexScript, order: number) {
  return { ...within(layer), id: script.id, name: script.name, order, enabled: script.enabled, ...reachOf(script) };
}

export function ruleSummaries(layer: OpenLayer) {
  return layer.preset.regexScripts.map((script, order) => ruleSummary(layer, script, order));
}

export function ruleDetail(layer: OpenLayer, order: number, source: LayerSource | undefined) {
  const script = layer.preset.regexScripts[order] as RegexScript;
  return {
    ...ruleSummary(layer, script, order),
    regexSource: regexSourceOf(layer, source),
    findRegex: script.find,
    replaceString: script.replacement,
  };
}

function regexSourceOf({ preset }: OpenLayer, source: LayerSource | undefined): LayerSource | undefined {
  return preset.regexSource ?? (preset.regexScripts.length > 0 ? source : undefined);
}

function ruleCounts({ preset: { regexScripts } }: OpenLayer) {
  return { totalRules: regexScripts.length, enabledRules: regexScripts.filter(({ enabled }) => enabled).length };
}

/** Every rule is stored. `importedCount` is those that can run, and SillyClaw's other reasons to skip one do not apply. */
export function regexImport(scripts: readonly RegexScript[], report?: ImportReport) {
  const running = scripts.filter(({ stage }) => stage !== "display");
  const broken = brokenRules(running);
  const unread = (report?.skipped ?? []).filter(isRegexNote).map(({ name, detail }) => ({ name, reason: detail }));
  const invalid: { id?: string; name: string; reason: string }[] = [...broken, ...unread];
  return {
    importedCount: running.length - broken.length,
    skippedMarkdownOnlyCount: scripts.length - running.length,
    skippedNonPromptOnlyCount: 0,
    skippedUnsupportedPlacementCount: 0,
    skippedUnsupportedSubstitutionCount: 0,
    skippedUnsupportedTrimCount: 0,
    invalid: invalid.length > 0 ? invalid : undefined,
  };
}

export async function layerDetail(layer: OpenLayer, source: LayerSource | undefined) {
  return {
    id: layer.id,
    name: layer.preset.name,
    source,
    regexSource: regexSourceOf(layer, source),
    fragments: await mapInSlices(layer.fragments, (fragment) => ({ id: fragment.id, ...traitsOf(fragment) })),
    scopes: layer.scopes.map((scope) => ({
      ...identityOf(scope),
      entries: scope.entries.map(({ fragment, enabled }, ordinal) => ({ fragmentId: fragment.id, enabled, ordinal })),
    })),
    regex: { ...ruleCounts(layer), rules: ruleSummaries(layer) },
    featureSummary: featureSummary(layer),
    diagnostics: layerDiagnostics(layer),
  };
}

export function layerOverview(layer: OpenLayer, source: LayerSource | undefined) {
  const { name, regexScripts } = layer.preset;
  return {
    id: layer.id,
    name,
    fragments: layer.fragments.length,
    scopes: layer.scopes.map(({ id, name, entries, preferredRenderer }) => ({
      id,
      name,
      entries: entries.length,
      preferredRenderer,
    })),
    diagnostics: layerDiagnostics(layer).map(({ code, severity, scopeId }) => ({ code, severity, scopeId })),
    regex: {
      source: regexSourceOf(layer, source),
      ...ruleCounts(layer),
      import: regexScripts.length > 0 ? regexImport(regexScripts) : undefined,
    },
  };
}
