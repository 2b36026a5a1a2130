import { hasCode, LorelogError } from "../domain/errors.js";
import { type Receipt, type StreamWrite, versionConflict } from "../events/log.js";
import { newStream, type Stream } from "../events/stream.js";
import type { CommandOptions } from "./arguments.js";
import type { Decision } from "./decision.js";
import { fingerprintOf } from "./digest.js";
import { withJournal } from "./library/catalogue-journal.js";
import { findOwnerStream } from "./read-model.js";
import type { Runtime } from "./runtime.js";

/** A chat, an asset or an owner, by name. It need not exist yet. */
export type Subject = Omit<Stream, "id">;

/** What a command reads: at least its stream and that stream's version, which is 0 for one that is to be created. */
export interface Target {
  readonly stream: Stream;
  readonly version: number;
}

/** Where a command's events and receipts go. */
export interface Journal {
  recall(stream: Stream, idempotencyKey: string): Promise<Receipt | undefined>;
  append(write: StreamWrite, decision: Decision): Promise<unknown>;
}

export interface KeyedOptions extends CommandOptions {
  /** What the caller asked for. An idempotency key that was used for another request is refused. */
  request?: unknown;
}

export interface Command<State extends Target, D extends Decision> extends KeyedOptions {
  subject: Subject;
  read(): Promise<State>;
  decide(state: State): D | Promise<D>;
  /** The log by default. */
  journal?: Journal;
}

export interface Outcome<D> {
  /** Absent when the idempotency key had been used. */
  decision?: D;
  /** The stream's version right after the command. */
  version: number;
}

const mostAttempts = 200;

/**
 * Read, decide, append: the way of every change. A subject's commands run in the order of their calls. A used key
 * is answered from its receipt, before the expected version is looked at. When another process gets in first, the
 * command reads and decides again.
 */
export function runCommand<State extends Target, D extends Decision>(
  runtime: Runtime,
  command: Command<State, D>,
): Promise<Outcome<D>> {
  const { subject, expectedVersion, idempotencyKey: key, journal = logJournal(runtime) } = command;
  let receiptKey: string | undefined;

  const attempt = async (isLast: boolean): Promise<Outcome<D> | undefined> => {
    const state = await command.read();
    const { stream, version: expected } = state;
    const receipt = key === undefined ? undefined : await journal.recall(stream, key);
    // The oldest receipts do not say what they were for, and answer any request.
    if (receipt && receipt.key !== receiptKey && receipt.key !== key) throw keyReused(subject, key);
    if (receipt) return { version: receipt.version };

    const decision = await command.decide(state);
    if (expectedVersion !== undefined && expectedVersion !== expected && !decision.repeated) {
      throw versionConflict(stream, expectedVersion, expected);
    }
    const { events } = decision;
    const version = expected + events.length;
    if (events.length === 0 && !receiptKey) return { decision, version };
    try {
      const receipts = receiptKey ? [{ key: receiptKey, version }] : undefined;
      await journal.append({ stream, expected, events, receipts }, decision);
      return { decision, version };
    } catch (error) {
      if (isLast || !(hasCode(error, "version_conflict") || hasCode(error, "id_conflict"))) throw error;
      return undefined;
    }
  };

  return afterEarlierCommands(runtime, subject, async () => {
    if (key) receiptKey = `${key}\n${await fingerprintOf(command.request)}`;
    for (let attempts = 1; ; attempts++) {
      const outcome = await runtime.log.inCommand(nameOf(subject), () => attempt(attempts === mostAttempts));
      if (outcome) return outcome;
    }
  });
}

/** A read that goes through here sees the commands that were called before it, awaited or not. */
export function afterEarlierCommands<T>(runtime: Runtime, subject: Subject, work: () => Promise<T>): Promise<T> {
  return runtime.queue.run(nameOf(subject), work);
}

/** The stream with this name at its latest version, or a new one at version 0. */
export async function targetOf({ log }: Runtime, { kind, owner, alias }: Subject): Promise<Target> {
  const [stream] = await log.streams({ kind, owner, alias });
  if (!stream) return { stream: newStream(kind, owner, alias), version: 0 };
  const [version = 0] = await log.heads([stream.id]);
  return { stream, version };
}

export async function ensureOwnerStream(runtime: Runtime, owner: string): Promise<Stream> {
  const found = await findOwnerStream(runtime, owner);
  if (found) return found;
  const stream = newStream("owner", owner, owner);
  try {
    const write: StreamWrite = { stream, expected: 0, events: [{ type: "owner.created", data: {} }] };
    await runtime.log.append([write], { time: runtime.clock() });
    return stream;
  } catch (error) {
    if (hasCode(error, "id_conflict")) return ensureOwnerStream(runtime, owner);
    throw error;
  }
}

function logJournal(runtime: Runtime): Journal {
  return {
    recall: (stream, key) => runtime.log.recall(stream.id, key),
    async append(write, { ownerEvents = [], ownerVersion, attachment }) {
      const writes = [write, ...((await attachment?.writes()) ?? [])];
      const written = await runtime.accounts.admitWrite(write);
      try {
        if (ownerEvents.length > 0) {
          const stream = await ensureOwnerStream(runtime, write.stream.owner);
          writes.push({ stream, expected: ownerVersion ?? "any", events: ownerEvents });
        }
        await runtime.log.append(await withJournal(runtime, writes), { time: runtime.clock() });
        attachment?.committed();
      } finally {
        written?.();
      }
    },
  };
}

/** Ids hold no control codes, so no two subjects have one name. */
function nameOf({ kind, owner, alias }: Subject): string {
  return `${kind}\n${owner}\n${alias}`;
}

function keyReused({ kind, alias }: Subject, key: string | undefined): LorelogError {
  return new LorelogError(
    "id_conflict",
    `The idempotency key "${key}" was used for a different request to the ${kind} "${alias}". Use a new key for each.`,
  );
}
