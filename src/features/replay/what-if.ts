import { z } from "zod";
import { mostWeight, requireWeight, weightInSlices } from "../../domain/weight.js";
import { idSchema } from "../../engine/arguments.js";
import { decisionContext } from "../../engine/chat/command.js";
import type { DecisionContext } from "../../engine/chat/context.js";
import type { ChatState } from "../../engine/chat/state.js";
import { type RebuildOptions, rebuild } from "../../engine/generation/rebuild.js";
import type { Started } from "../../engine/generation/state.js";
import { resolveBindings } from "../../engine/library/binding-input.js";
import type { Runtime } from "../../engine/runtime.js";
import { yieldToEventLoop } from "../../engine/time-slice.js";
import type { SourceChange } from "./diff.js";
import { type FirstDifference, firstDifference } from "./first-difference.js";
import { generationsUpTo } from "./generations.js";
import { described } from "./labels.js";
import { authorFault } from "./verify.js";

export const whatIfOptionsSchema = z.strictObject({
  /** By id or name, as it is today. It may be the chat's own, to see what an edit would have done. */
  preset: idSchema,
  /** Only generations that began at or before this version. */
  to: z.int().min(1).optional(),
  /** Only the newest of them. */
  last: z.int().min(1).optional(),
  /** Aborting ends the call before its next prompt, and rejects with the signal's reason. */
  signal: z.instanceof(AbortSignal).optional(),
});
export type WhatIfOptions = z.input<typeof whatIfOptionsSchema>;

/** How one past prompt would differ. */
export interface WhatIf {
  generationId: string;
  version: number;
  tokens: { was: number; would?: number };
  /** Absent when the prompt would be the same, or could not be built. */
  first?: FirstDifference;
  changes: SourceChange[];
  /** Why it could not be built. */
  failure?: string;
}

/** Oldest first. */
export async function whatIf(runtime: Runtime, state: ChatState, options: WhatIfOptions): Promise<WhatIf[]> {
  const { preset, to = state.version, last = Number.POSITIVE_INFINITY, signal } = options;
  const library = await state.library();
  const context = decisionContext(runtime, state.stream.owner);
  const bindings = await resolveBindings(library, { preset });
  const stream = bindings.preset?.stream as string;
  const swap = { bindings, reads: { [stream]: await library.version(stream) } };
  const results: WhatIf[] = [];
  let bytes = 0;
  for await (const started of generationsUpTo(runtime, state, to)) {
    await yieldToEventLoop(runtime, signal);
    const result = await compare(state, context, started, swap);
    bytes += await weightInSlices(result);
    requireWeight(bytes, mostWeight.asset, "The comparison of so many turns");
    if (results.push(result) >= last) break;
  }
  return results.reverse();
}

async function compare(
  state: ChatState,
  context: DecisionContext,
  started: Started,
  swap: RebuildOptions["swap"],
): Promise<WhatIf> {
  const known = { generationId: started.data.id, version: started.version };
  const was = started.data.build.tokens;
  const other = await rebuild(state, context, started, { scripts: "live", trace: true, swap }).catch(authorFault);
  if (other instanceof Error) return { ...known, tokens: { was }, changes: [], failure: other.message };
  const a = await described(await rebuild(state, context, started, { scripts: "recorded", trace: true }));
  const b = await described(other);
  const { sourceChanges } = await import("./diff.js");
  const tokens = { was, would: other.built.record.tokens };
  return { ...known, tokens, first: firstDifference(a, b), changes: await sourceChanges(a.prompt, b.prompt) };
}
