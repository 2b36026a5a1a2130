import type { Card } from "../domain/card.js";
import type { ChatSettings } from "../domain/chat-settings.js";
import type { Json } from "../domain/json.js";
import type { Lorebook, LoreTimer } from "../domain/lorebook.js";
import type { Message } from "../domain/message.js";
import type { Persona } from "../domain/persona.js";
import type { RegexScript } from "../domain/regex-script.js";
import type { MemoryInput } from "./memory/input.js";
import type { WorkedStream } from "./pacer.js";
import type { Plan } from "./plan.js";

/** A chat's stored messages, hidden ones included, read from the end so that its length costs nothing. */
export interface History {
  readonly count: number;
  readonly visibleCount: number;
  /** The number of the user's messages, hidden ones included. */
  readonly userCount: number;
  readonly first: Message | undefined;
  /** The last visible message of each side, however far back. */
  readonly lastUser: Message | undefined;
  readonly lastCharacter: Message | undefined;
  /** The last `count` messages, newest first; fewer when the chat has no more. */
  newest(count: number): Promise<readonly Message[]>;
  /** The chat store as it was just before that message was added. */
  variablesBefore?(messageId: string): Promise<ReadonlyMap<string, Json>>;
}

export interface Member {
  readonly card: Card;
  readonly muted: boolean;
}

/**
 * Everything that a build reads. All of it is immutable, and a plan, card, book, script list, settings object or
 * message keeps its identity while it is unchanged, so work can be cached by identity.
 */
export interface PromptInput {
  readonly stream?: WorkedStream;
  readonly chatId: string;
  /** The same for the whole life of a chat and its forks; `{{pick}}` draws from it. */
  readonly chatSeed: number;
  readonly plan: Plan;
  readonly settings: ChatSettings;
  readonly persona: Persona;
  /** Absent in a chat without a card. */
  readonly speaker: Card | undefined;
  /** Absent outside group chats. It includes the speaker. */
  readonly group: readonly Member[] | undefined;
  /** The books as they are bound, so one may appear more than once. */
  readonly books: {
    readonly chat: readonly Lorebook[];
    readonly persona: readonly Lorebook[];
    /** The speaker's linked or embedded book, then its extra ones. */
    readonly character: readonly Lorebook[];
    readonly global: readonly Lorebook[];
    /** Text from the web, ranked as a global book. Nothing in it is expanded or run, and its keys are never regexes. */
    readonly web?: Lorebook | undefined;
  };
  readonly globalRegexScripts: readonly RegexScript[];
  /** For `regenerate` and `swipe` it ends before the reply that is being replaced. */
  readonly history: History;
  /** Absent in a chat that uses no memory. */
  readonly memory?: MemoryInput | undefined;
  /** The reply that a `swipe` adds to. */
  readonly swiped: Message | undefined;
  readonly variables: ReadonlyMap<string, Json>;
  readonly globalVariables: ReadonlyMap<string, Json>;
  readonly timers: readonly LoreTimer[];
  /** All chance and time in a build come from these two. `seed` is a 32-bit unsigned integer. */
  readonly seed: number;
  readonly now: number;
}

export type BoundFiles = Pick<PromptInput, "settings" | "plan" | "speaker" | "group" | "books">;
