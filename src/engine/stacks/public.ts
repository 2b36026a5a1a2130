export type { Insertion } from "../../stacks/layer.js";
export { countTokens } from "./hosting.js";
export type { LayerEdit, Neighbour } from "./layer-access.js";
export type { NewFragment } from "./layer-fragments.js";
export type {
  FragmentSummary,
  LayerDetail,
  LayerSummary,
  RuleDetail,
  RuleSummary,
  ScopeDetail,
  ScopeSummary,
} from "./layer-reports.js";
export type { LayerDiff } from "./layers.js";
export type { ActiveStack, SelectionState, SelectionTarget } from "./selections.js";
export type { CacheStats, CacheVerdict } from "./stack-cache.js";
export type { StackDetail, StackDiagnostics, StackInspection, StackSummary } from "./stack-reports.js";
export type { NewStack, StackParts, StackPreview } from "./stacks.js";
