export type { BlamedWrite, VariableHistory } from "./blame.js";
export type { PromptDiff, SourceChange } from "./diff.js";
export type { Explanation, TurnSummary } from "./explain.js";
export type { ExplainedEntry, ExplainedMessage, ExplainedSpan } from "./labels.js";
export type { ChatMoment, Fork } from "./moment.js";
export type { Replay, TurnReference } from "./replay.js";
export type { Step } from "./timeline.js";
export type { Verification } from "./verify.js";
export type { WhatIf } from "./what-if.js";
