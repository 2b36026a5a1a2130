import { filter, merge, type Observable } from "rxjs";
import { workFor } from "../../domain/current-owner.js";
import type { NewEvent } from "../../events/catalogue.js";
import { aliasTaken } from "../../events/log.js";
import type { Stream } from "../../events/stream.js";
import { afterEarlierCommands, type KeyedOptions, type Outcome, runCommand, targetOf } from "../command.js";
import type { ChatDecision } from "../decision.js";
import { lowerCeilings } from "../generation/room.js";
import type { Runtime } from "../runtime.js";
import type { DecisionContext } from "./context.js";
import { Draft } from "./draft.js";
import { restricting } from "./restriction.js";
import { ChatState } from "./state.js";
import { StoreLimit } from "./store-writes.js";

export type Decide<D> = (state: ChatState, context: DecisionContext) => D | Promise<D>;

export function changeChat<D extends ChatDecision>(
  runtime: Runtime,
  stream: Stream,
  decide: Decide<D>,
  options: KeyedOptions = {},
): Promise<Outcome<D>> {
  return runCommand(runtime, {
    ...options,
    subject: stream,
    journal: Draft.of(stream),
    read: () => latestChat(runtime, stream),
    decide: (state) => decideInContext(runtime, state, decide),
  });
}

/** The first command of a chat, which decides on an empty one. An id that the owner has is an `id_conflict`. */
export async function startChat(
  runtime: Runtime,
  owner: string,
  alias: string,
  decide: Decide<ChatDecision>,
): Promise<Stream> {
  const subject = { kind: "chat", owner, alias } as const;
  const { decision } = await runCommand(runtime, {
    subject,
    async read() {
      const { stream, version } = await targetOf(runtime, subject);
      if (version > 0) throw aliasTaken(stream);
      return ChatState.at(runtime, stream, 0);
    },
    decide: async (empty) => ({ ...(await decideInContext(runtime, empty, decide)), stream: empty.stream }),
  });
  return decision?.stream as Stream;
}

export async function latestChat(runtime: Runtime, stream: Stream): Promise<ChatState> {
  return Draft.of(stream)?.state ?? ChatState.latest(runtime, stream);
}

/** The chat after the commands that were called before, awaited or not. */
export function queuedChat(runtime: Runtime, stream: Stream): Promise<ChatState> {
  return afterEarlierCommands(runtime, stream, () => latestChat(runtime, stream));
}

/** Emits when the chat may have been changed or erased, by any process. */
export function chatChanges$(runtime: Runtime, stream: Stream): Observable<unknown> {
  const erased$ = runtime.erased$.pipe(filter((tombstones) => tombstones.some((one) => one.stream === stream.id)));
  return Draft.of(stream)?.changes$ ?? merge(runtime.tail.changes$(stream.id), erased$);
}

export function decisionContext(runtime: Runtime, owner: string): DecisionContext {
  const { sandbox, features } = runtime;
  return {
    scripts: sandbox.forOwner(owner),
    limit: new StoreLimit(sandbox.limits.storeBytes),
    steps: features,
    async terms({ setup }) {
      const limits = await runtime.accounts.limits(owner);
      const { contextSize, tokenizer } = runtime.models.usualRoute(owner, limits, setup.settings.connection) ?? {};
      return { ceilings: lowerCeilings(limits, { maxContext: contextSize }), tokenizer };
    },
    contributions: (state, purpose, record) =>
      Promise.all(features.flatMap((feature) => feature.contribute?.(state, purpose, record) ?? [])),
  };
}

async function decideInContext<D extends ChatDecision>(runtime: Runtime, state: ChatState, decide: Decide<D>) {
  const context = decisionContext(runtime, state.stream.owner);
  workFor(state.stream.owner);
  const decision = await restricting(state, () => decide(state, context));
  const { globalWrites: writes = [] } = decision;
  const ownerEvents: NewEvent[] = writes.length > 0 ? [{ type: "store.written", data: { writes } }] : [];
  return { ...decision, ownerEvents, ownerVersion: context.limit.ownerVersion };
}
