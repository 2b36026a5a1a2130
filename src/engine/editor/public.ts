export type { KeptProposal, Proposal } from "../../editor/proposal.js";
export type { Simulation } from "../../editor/simulation.js";
export type { AssetChange } from "../asset-edits.js";
export type { AppliedProposal } from "./applying.js";
export type { CharacterEditorAssistant } from "./assistant-api.js";
export type { EditorContext, EditorOptions, EditorTool } from "./editor-context.js";
export type { AskOptions, EditorAnswer } from "./model-session.js";
export type { EditorCall, EditorHelper } from "./web-tools.js";
