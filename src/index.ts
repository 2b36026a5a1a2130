export type { Card } from "./domain/card.js";
export type { ChatSettings, SettingsPatch } from "./domain/chat-settings.js";
export type { Diagnostic } from "./domain/diagnostic.js";
export { type ErrorCode, LorelogError } from "./domain/errors.js";
export type { FinishReason, GenerationType, PromptMessage } from "./domain/generation.js";
export type { ImportReport } from "./domain/import-report.js";
export type { Json } from "./domain/json.js";
export type { Lorebook } from "./domain/lorebook.js";
export type { Block, Message, Role } from "./domain/message.js";
export type { Persona, PersonaInput } from "./domain/persona.js";
export type { Preset } from "./domain/preset.js";
export type { RegexScript } from "./domain/regex-script.js";
export type { CommandOptions } from "./engine/arguments.js";
export type { Asset, AssetImportOptions, AssetSummary } from "./engine/asset-collection.js";
export type { ImportedAsset } from "./engine/asset-import.js";
export type { BindingInput } from "./engine/binding-input.js";
export type { Chat } from "./engine/chat.js";
export type {
  ChatImportOptions,
  ChatListOptions,
  DraftChat,
  ImportedChat,
  NewDraft,
} from "./engine/chat-collection.js";
export type { NewChat } from "./engine/chat-creation.js";
export type { ChatInfo, ChatSnapshot } from "./engine/chat-snapshot.js";
export * from "./engine/editor/public.js";
export { type Engine, type OwnerView, openEngine } from "./engine/engine.js";
export type { FeedOptions, LogEvent } from "./engine/feed.js";
export type { FileOutcome, PathImportOptions } from "./engine/file-batch.js";
export type { Generated, GenerateOptions } from "./engine/generation.js";
export type { BegunGeneration } from "./engine/generation-begin.js";
export type { Completion } from "./engine/generation-end.js";
export type { Generation } from "./engine/generation-handle.js";
export type { BeginOptions } from "./engine/generation-start.js";
export type { GenerationState, Reply } from "./engine/generation-state.js";
export type { ModelUsage, UsageReport } from "./engine/generation-usage.js";
export type { NewMessage } from "./engine/message-commands.js";
export * from "./engine/operations/public.js";
export * from "./engine/replay/public.js";
export type { EngineOptions, MacroLogLine } from "./engine/runtime.js";
export * from "./engine/search/public.js";
export * from "./engine/stacks/public.js";
export type { CreatedToken, NewToken, Token } from "./engine/tokens.js";
export type { Prompt, PromptOptions } from "./engine/turn.js";
export type { VariableStore } from "./engine/variable-store.js";
export type { Model, ModelChunk, ModelRequest } from "./llm/model.js";
export * from "./llm/public.js";
export { scriptedModel } from "./llm/scripted-model.js";
