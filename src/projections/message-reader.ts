import { freeze } from "immer";
import { type Block, blocksOf, type Message, type MessageRecord, type Swipe, textOf } from "../domain/message.js";
import type { RecordedEvent } from "../events/log.js";
import { type MessageBody, messageTable, type Timeline, timelineOf } from "./chat-messages.js";
import type { Rows } from "./projection.js";
import { expectEvent, type StreamEvents } from "./stream-events.js";

/** A message lives in memory as long as its row does, and is the same object for all who read that row. */
const loaded = new WeakMap<MessageBody, Message>();

/** Joins the messages view to the events that hold the text. */
export class MessageReader {
  readonly timeline: Timeline;
  readonly #view: Rows;
  readonly #events: StreamEvents;
  /** The rows walked so far, newest first, and the id that comes next. */
  readonly #walked: MessageBody[] = [];
  #older: string | undefined;

  constructor(view: Rows, events: StreamEvents) {
    this.#view = view;
    this.#events = events;
    this.timeline = timelineOf(view);
    this.#older = this.timeline.last;
  }

  /** Deleted messages have a row too. */
  row(id: string) {
    return this.#view.get(messageTable, id);
  }

  async get(id: string | undefined): Promise<Message | undefined> {
    const row = id === undefined ? undefined : this.row(id);
    if (!row || row.deleted) return undefined;
    return loaded.get(row.body) ?? (await this.#load([row.body]))[0];
  }

  /** The last `count` messages, newest first. */
  newest(count: number): Promise<Message[]> {
    while (this.#walked.length < count && this.#older !== undefined) {
      const { body, previous } = this.#view.require(messageTable, this.#older);
      this.#walked.push(body);
      this.#older = previous;
    }
    return this.#load(this.#walked.slice(0, count));
  }

  /** Every message as a file would hold it, oldest first. */
  async records(): Promise<MessageRecord[]> {
    const messages = await this.newest(Number.POSITIVE_INFINITY);
    const events = await this.#events.pick(this.#walked.map(({ added }) => added));
    return messages
      .map(({ hidden, swipes, swipeIndex }, index) => ({
        ...expectEvent(events.get(this.#walked[index]?.added ?? 0), "message.added").data.message,
        hidden,
        swipeIndex,
        swipes: swipes.map(({ text, blocks }) =>
          blocks.length === 1 && blocks[0]?.type === "text" ? text : [...blocks],
        ),
      }))
      .reverse();
  }

  async #load(bodies: readonly MessageBody[]): Promise<Message[]> {
    const missing = bodies.filter((body) => !loaded.has(body));
    if (missing.length > 0) {
      const events = await this.#events.pick(missing.flatMap(({ added, swipes }) => [added, ...swipes.flat()]));
      for (const body of missing) if (!loaded.has(body)) loaded.set(body, assemble(body, events));
    }
    return bodies.map((body) => loaded.get(body) as Message);
  }
}

function assemble(body: MessageBody, events: ReadonlyMap<number, RecordedEvent>): Message {
  const { message } = expectEvent(events.get(body.added), "message.added").data;
  const contentAt = (version: number, swipe: number) =>
    version === body.added
      ? (message.swipes[swipe] ?? "")
      : expectEvent(events.get(version), "message.edited", "message.continued", "swipe.added").data.content;
  const swipes = body.swipes.map((versions, swipe) =>
    versions.map((version) => blocksOf(contentAt(version, swipe))).reduce(continued),
  );
  return messageFrom({ ...message, hidden: body.hidden, swipeIndex: body.swipeIndex, swipes });
}

/** A continuation carries on the block that the text stopped in. */
function continued(blocks: Block[], more: Block[]): Block[] {
  const [last, next] = [blocks.at(-1), more[0]];
  if (!last || last.type !== next?.type) return [...blocks, ...more];
  return [...blocks.slice(0, -1), { type: last.type, text: last.text + next.text }, ...more.slice(1)];
}

export function messageFrom(record: MessageRecord): Message {
  const { id, role, name, author, sentAt, hidden = false, ownAvatar = false, swipeIndex = 0 } = record;
  const swipes = record.swipes.map(blocksOf).map((blocks): Swipe => ({ text: textOf(blocks), blocks }));
  const { text, blocks } = swipes[swipeIndex] as Swipe;
  return freeze({ id, role, name, author, sentAt, hidden, ownAvatar, text, blocks, swipes, swipeIndex }, true);
}
