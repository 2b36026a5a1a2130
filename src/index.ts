// The library's public API. All of it is promised: test/api fails when a name or a member goes.

// Presets, cards and lorebooks
export type { Card } from "./domain/card.js";
// Chats
export type { ChatSettings, SettingsPatch } from "./domain/chat-settings.js";
// Prompts and generations
export type { Diagnostic } from "./domain/diagnostic.js";
// The engine
export { type ErrorCode, LorelogError } from "./domain/errors.js";
export type { FinishReason, GenerationType, PromptMessage, ToolCall, ToolUse, Usage } from "./domain/generation.js";
export type { ImportReport } from "./domain/import-report.js";
export type { Json } from "./domain/json.js";
export type { Lorebook } from "./domain/lorebook.js";
export type { Block, Message, Role } from "./domain/message.js";
export type { Persona, PersonaInput } from "./domain/persona.js";
export type { Preset, Samplers } from "./domain/preset.js";
// Backup, verification and erasure
export type { OnProgress } from "./domain/progress.js";
export type { RegexScript } from "./domain/regex-script.js";
// Web search
export type { SearchEntry } from "./domain/search.js";
// The editor's tools
export type { KeptProposal, Proposal } from "./editor/proposal.js";
export type { Simulation } from "./editor/simulation.js";
export type { CommandOptions } from "./engine/arguments.js";
export type { Asset, AssetSummary } from "./engine/asset-collection.js";
export type { AssetChange } from "./engine/asset-edits.js";
export type { ImportedAsset } from "./engine/asset-import.js";
export type { BindingInput } from "./engine/binding-input.js";
export type { Chat } from "./engine/chat.js";
export type { DraftChat } from "./engine/chat-collection.js";
export type { NewChat } from "./engine/chat-creation.js";
export type { ChatInfo, ChatSnapshot } from "./engine/chat-snapshot.js";
export type { CharacterEditorAssistant } from "./engine/editor/assistant-api.js";
export type { EditorContext, EditorOptions, EditorTool } from "./engine/editor/editor-context.js";
export type { EditorCall } from "./engine/editor/web-tools.js";
export { type Engine, type OwnerView, openEngine } from "./engine/engine.js";
export type { FeedOptions, LogEvent } from "./engine/feed.js";
export type { FileOutcome } from "./engine/file-batch.js";
export type { Generated, GenerateOptions } from "./engine/generation.js";
export type { BegunGeneration } from "./engine/generation-begin.js";
export type { Completion } from "./engine/generation-end.js";
export type { Generation } from "./engine/generation-handle.js";
export type { BeginOptions } from "./engine/generation-start.js";
export type { GenerationState, Reply } from "./engine/generation-state.js";
export type { UsageReport } from "./engine/generation-usage.js";
export type { NewMessage } from "./engine/message-commands.js";
export { type Backup, restoreBackup } from "./engine/operations/backup.js";
export { compactDataDir } from "./engine/operations/compaction.js";
export { diagnose, type Finding } from "./engine/operations/doctor.js";
export type { DataCheck } from "./engine/operations/verification.js";
export { verifyDataDir } from "./engine/operations/verifier.js";
// Replay
export type { BlamedWrite, VariableHistory } from "./engine/replay/blame.js";
export type { PromptDiff, SourceChange } from "./engine/replay/diff.js";
export type { Explanation, TurnSummary } from "./engine/replay/explain.js";
export type { ExplainedEntry, ExplainedMessage, ExplainedSpan } from "./engine/replay/labels.js";
export type { ChatMoment, Fork } from "./engine/replay/moment.js";
export type { TurnReference } from "./engine/replay/replay.js";
export type { Step } from "./engine/replay/timeline.js";
export type { Verification } from "./engine/replay/verify.js";
export type { WhatIf } from "./engine/replay/what-if.js";
export type { EngineOptions, MacroLogLine } from "./engine/runtime.js";
export type { SearchState } from "./engine/search/search-state.js";
export { countTokens } from "./engine/stacks/hosting.js";
// Layers and stacks
export type { LayerEdit, Neighbour } from "./engine/stacks/layer-access.js";
export type { NewFragment } from "./engine/stacks/layer-fragments.js";
export type {
  FragmentSummary,
  LayerDetail,
  LayerSummary,
  RuleDetail,
  RuleSummary,
  ScopeDetail,
} from "./engine/stacks/layer-reports.js";
export type { LayerDiff } from "./engine/stacks/layers.js";
export type { ActiveStack, SelectionState, SelectionTarget } from "./engine/stacks/selections.js";
export type { CacheVerdict } from "./engine/stacks/stack-cache.js";
export type { StackDetail, StackDiagnostics, StackInspection, StackSummary } from "./engine/stacks/stack-reports.js";
export type { NewStack, StackParts, StackPreview } from "./engine/stacks/stacks.js";
export type { CreatedToken, Token } from "./engine/tokens.js";
export type { Prompt, PromptOptions } from "./engine/turn.js";
export type { VariableStore } from "./engine/variable-store.js";
// Models
export type { ConnectionOptions } from "./llm/connection.js";
export type { Model, ModelChunk, ModelMessage, ModelRequest, ToolDefinition } from "./llm/model.js";
export type { ConnectionInfo } from "./llm/models.js";
export { type ScriptedReply, scriptedModel } from "./llm/scripted-model.js";
export type { Tool } from "./llm/tool-loop.js";
export type { SearchConfig } from "./search/options.js";
export type { SearchProgress } from "./search/progress.js";
export type { SearchProvider, SearchQuery, SearchRow } from "./search/providers/provider.js";
export type { SearchSettings, SearchSettingsPatch } from "./search/settings.js";
export type { SearchArguments, SearchResult, VisitArguments, VisitResult } from "./search/tools.js";
export type { Insertion } from "./stacks/layer.js";
