// The parts of OpenClaw's plugin API that we use. They are written out so that building lorelog needs no OpenClaw.
import type { Command } from "commander";

export interface HostBlock {
  type: string;
  text?: string;
  /** Of a `toolCall`. */
  id?: string;
}

export interface HostMessage {
  role: string;
  content?: string | HostBlock[];
  toolCallId?: string;
  [field: string]: unknown;
}

export interface SessionRef {
  sessionId?: string;
  sessionKey?: string;
}

export interface HookContext extends SessionRef {
  agentId?: string;
  runId?: string;
  workspaceDir?: string;
  modelId?: string;
  contextTokenBudget?: number;
}

export interface HookText {
  prependSystemContext?: string;
  appendContext?: string;
}

export interface AssembleParams extends SessionRef {
  /** Without the current user message, whose text is `prompt`. */
  messages: HostMessage[];
  prompt?: string;
  tokenBudget?: number;
  model?: string;
}

export interface ContextEngine {
  info: { id: string; name: string; ownsCompaction: boolean; transcriptSemantics: Record<string, string> };
  assemble(params: AssembleParams): Promise<{ messages: HostMessage[]; estimatedTokens: number }>;
  commitTurn(
    params: SessionRef & { advancementKey: string; messages: HostMessage[] },
  ): Promise<{ status: "committed" | "duplicate" }>;
  ingest(): Promise<{ ingested: boolean }>;
  compact(params: unknown): Promise<unknown>;
}

export interface Hooks {
  before_prompt_build(
    event: { prompt: string; messages: HostMessage[] },
    context: HookContext,
  ): Promise<HookText | undefined>;
  agent_end(event: { messages: HostMessage[]; success: boolean; error?: string }, context: HookContext): Promise<void>;
  reply_payload_sending(
    event: { payload: { text?: string }; sessionKey?: string },
    context: SessionRef,
  ): Promise<{ payload: { text?: string } } | undefined>;
}

/** The host checks it against the schema in openclaw.plugin.json. */
export interface PluginConfig {
  dataDir?: string;
  lorebooks?: string[];
  lorebooksByAgent?: Record<string, string[]>;
  debug?: boolean;
}

interface PluginEntry {
  enabled?: boolean;
  hooks?: { allowConversationAccess?: boolean; allowPromptInjection?: boolean };
  config?: { dataDir?: string };
}

export interface HostApi {
  config: { plugins?: { slots?: { contextEngine?: string }; entries?: Record<string, PluginEntry | undefined> } };
  pluginConfig?: PluginConfig;
  logger: Record<"info" | "warn" | "error", (message: string) => void>;
  lifecycle?: { onDispose?: (release: () => Promise<void>) => void };
  on<Name extends keyof Hooks>(name: Name, handler: Hooks[Name], options?: { timeoutMs: number }): void;
  registerContextEngine(id: string, factory: (context: { workspaceDir?: string }) => ContextEngine): void;
  registerCli(
    mount: (context: { program: Command }) => Promise<void>,
    options: { descriptors: { name: string; description: string; hasSubcommands: boolean }[] },
  ): void;
}
