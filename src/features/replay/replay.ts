import { z } from "zod";
import { LorelogError } from "../../domain/errors.js";
import { copyInSlices } from "../../domain/sliced-json.js";
import type { Access } from "../../engine/access.js";
import { idSchema, parseArgument } from "../../engine/arguments.js";
import { decisionContext } from "../../engine/chat/command.js";
import { withDisplayText } from "../../engine/chat/display.js";
import type { ChatState } from "../../engine/chat/state.js";
import { promptOptionsSchema } from "../../engine/generation/build.js";
import type { Runtime } from "../../engine/runtime.js";
import type { Stream } from "../../events/stream.js";
import { ChatGate } from "../catalogue/chat-gate.js";
import { type BlameOptions, blame, blameAll, blameOptionsSchema, type VariableHistory, withLabels } from "./blame.js";
import { bundle } from "./bundle.js";
import type { PromptDiff } from "./diff.js";
import { type Explanation, explainGeneration, explainPreview } from "./explain.js";
import { type Fork, forksOf } from "./forks.js";
import { findGeneration, generationsUpTo } from "./generations.js";
import type { Described } from "./labels.js";
import { type ChatMoment, type MomentOptions, momentOf, momentOptionsSchema } from "./moment.js";
import { type Step, type TimelineOptions, timelineOf, timelineOptionsSchema } from "./timeline.js";
import { type Verification, verify } from "./verify.js";
import { type WhatIf, type WhatIfOptions, whatIf, whatIfOptionsSchema } from "./what-if.js";

const turnSchema = z.union([
  idSchema,
  z.strictObject({ message: idSchema, swipe: z.int().min(0).optional() }),
  z.strictObject({ preview: promptOptionsSchema }),
]);

/**
 * A prompt of a chat. A string is a reply's id, a generation's id, `"last"`, `"@12"` for the latest generation up to
 * that version, or `"next"` for a preview.
 */
export type TurnReference = z.input<typeof turnSchema>;

export interface LongReplayOptions {
  /** Aborting ends the call before its next prompt, and rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** A chat's past. Nothing here writes an event, calls a model or opens a socket. */
export class Replay {
  readonly #runtime: Runtime;
  readonly #stream: Stream;
  readonly #gate: ChatGate;

  constructor(access: Access, stream: Stream) {
    this.#runtime = access.runtime;
    this.#gate = new ChatGate(access, stream);
    this.#stream = stream;
  }

  /** Each event, oldest first, with what it did to the store. */
  timeline(options: TimelineOptions = {}): Promise<Step[]> {
    return this.#read((state) =>
      timelineOf(this.#runtime, state, parseArgument(timelineOptionsSchema, options, "options")),
    );
  }

  /** The chat at a version, with the messages around one of them. */
  moment(options: MomentOptions = {}): Promise<ChatMoment> {
    return this.#read(async (latest) => {
      const parsed = parseArgument(momentOptionsSchema, options, "options");
      const { state, moment } = await momentOf(this.#runtime, latest, parsed);
      if (!parsed.displayText) return moment;
      const scripts = this.#runtime.sandbox.forOwner(this.#stream.owner);
      return { ...moment, messages: await withDisplayText(state, scripts, moment.messages) };
    });
  }

  /** The chat that this one was forked from, and those forked from it. */
  forks(): Promise<Fork[]> {
    return this.#read((state) => forksOf(this.#runtime, state));
  }

  /** The prompt as it was sent, and where each piece of it came from. */
  explain(turn: TurnReference): Promise<Explanation> {
    return this.#read(async (state) => (await explain(this.#runtime, state, turn)).prompt);
  }

  /** Where two prompts first differ, and why. Given one, it compares the generation before it with that one. */
  diff(a: TurnReference, b?: TurnReference): Promise<PromptDiff> {
    return this.#read(async (state) => {
      const { diffPrompts } = await import("./diff.js");
      const given = await explain(this.#runtime, state, a);
      if (b !== undefined) return diffPrompts(given, await explain(this.#runtime, state, b));
      const { version, generationId } = given.prompt.turn;
      for await (const started of generationsUpTo(this.#runtime, state, generationId ? version - 1 : version)) {
        return diffPrompts(
          await explainGeneration(state, decisionContext(this.#runtime, state.stream.owner), started),
          given,
        );
      }
      const message = "This is the chat's first prompt, so there is none before it. Choose a later one.";
      throw new LorelogError("generation_not_found", message);
    });
  }

  /** Each write to a variable, and whether it still counts. */
  blame(key: string, options: BlameOptions = {}): Promise<VariableHistory> {
    return this.#read(async (latest) => {
      const { version, ...choice } = parseArgument(blameOptionsSchema, options, "options");
      const state = await latest.at(version);
      return withLabels(state, await blame(this.#runtime, state, parseArgument(z.string(), key, "key"), choice));
    });
  }

  /** `blame` for every variable that was ever written. */
  variables(options: BlameOptions = {}): Promise<VariableHistory[]> {
    return this.#read(async (latest) => {
      const { version, ...choice } = parseArgument(blameOptionsSchema, options, "options");
      return blameAll(this.#runtime, await latest.at(version), choice);
    });
  }

  /** Builds every generation's prompt again, running its scripts, and compares the hashes. */
  verify({ signal }: LongReplayOptions = {}): Promise<Verification> {
    return this.#read((state) => verify(this.#runtime, state, signal));
  }

  /** How each past prompt would have differed under another preset. */
  whatIf(options: WhatIfOptions): Promise<WhatIf[]> {
    return this.#read((state) => whatIf(this.#runtime, state, parseArgument(whatIfOptionsSchema, options, "options")));
  }

  /** One file that `operations.importLog` opens elsewhere: this chat, and of all else only what its prompts read. */
  bundle({ signal }: LongReplayOptions = {}): Promise<string> {
    return this.#read((state) => bundle(this.#runtime, state, signal));
  }

  /** The result is a copy, so that nothing in it is shared with the engine's caches. */
  #read<T>(read: (state: ChatState) => Promise<T>): Promise<T> {
    return this.#runtime.call(async () => copyInSlices(await read(await this.#gate.open())), this.#stream);
  }
}

async function explain(runtime: Runtime, state: ChatState, reference: TurnReference): Promise<Described<Explanation>> {
  const context = decisionContext(runtime, state.stream.owner);
  const next = reference === "next" && !state.messages.row(reference);
  const turn = parseArgument(turnSchema, next ? { preview: {} } : reference, "turn");
  if (typeof turn === "string") return explainGeneration(state, context, await findGeneration(runtime, state, turn));
  if ("preview" in turn) return explainPreview(state, context, turn.preview);
  return explainGeneration(state, context, await findGeneration(runtime, state, turn.message, turn.swipe));
}
