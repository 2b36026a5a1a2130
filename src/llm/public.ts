export type { ModelRun, ToolCall, ToolUse, Usage } from "../domain/generation.js";
export type { Samplers } from "../domain/preset.js";
export type { ConnectionOptions } from "./connection.js";
export type { ModelMessage, ToolChoice, ToolDefinition } from "./model.js";
export type { ConnectionInfo } from "./models.js";
export type { ScriptedReply } from "./scripted-model.js";
export type { Tool } from "./tool-loop.js";
