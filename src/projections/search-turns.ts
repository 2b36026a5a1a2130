import { hash } from "node:crypto";
import { crc32 } from "node:zlib";
import { blocksOf, type Content, textOf } from "../domain/message.js";
import { type Rows, table, type ViewDraft } from "./projection.js";

/*
 * A turn is a user message and the messages since the one before; turns count from 1. Messages never change order,
 * so the sum of the visible ones' marks stands for a chat up to any turn, and one change alters it by one difference.
 */

/** A chat's visible messages up to the end of a turn. */
export interface Prefix {
  turn: number;
  sum: number;
}

export interface MarkedMessage {
  turn: number;
  user?: true;
  /** Hidden or deleted. */
  unseen?: boolean;
  /** The checksum of each swipe's text. */
  swipes: number[];
  selected?: number;
  /** The marks that it has had while a snapshot covered it. Only one of them can bring a snapshot back. */
  former?: number[];
}

export const markedTable = table<MarkedMessage>("m");
const turnSums = table<number>("t");
const wholeTable = table<Prefix>("whole");

export const emptyPrefix: Prefix = { turn: 0, sum: 0 };
const markBytes = 6;
const modulus = 2 ** (8 * markBytes);

export function plus(sum: number, difference: number): number {
  return (sum + difference + modulus) % modulus;
}

/** A CRC can be carried on, so a continued text gets the checksum that it would have had in one piece. */
export function checksumOf(content: Content, before = 0): number {
  const text = textOf(blocksOf(content));
  return text === "" ? before : crc32(Buffer.from(text, "utf16le"), before);
}

export function markOf(id: string, message: MarkedMessage | undefined): number {
  if (!message || message.unseen) return 0;
  const checksum = message.swipes[message.selected ?? 0];
  return Number.parseInt(hash("sha256", `${checksum} ${id}`).slice(0, 2 * markBytes), 16);
}

/** Its `turn` is the one that no user message has closed yet. */
export function wholeChat(view: Rows): Prefix {
  return view.get(wholeTable) ?? { turn: 1, sum: 0 };
}

export function closeTurn(view: ViewDraft): void {
  const { turn, sum } = wholeChat(view);
  view.put(wholeTable, "", { turn: turn + 1, sum });
}

export function addToTurn(view: ViewDraft, turn: number, difference: number): void {
  const whole = wholeChat(view);
  view.put(wholeTable, "", { turn: whole.turn, sum: plus(whole.sum, difference) });
  view.put(turnSums, `${turn}`, plus(view.get(turnSums, `${turn}`) ?? 0, difference));
}

export function oneTurnBack(view: Rows, { turn, sum }: Prefix): Prefix {
  return { turn: turn - 1, sum: plus(sum, -(view.get(turnSums, `${turn}`) ?? 0)) };
}

export function prefixThrough(view: Rows, messageId: string): Prefix {
  const { turn } = view.require(markedTable, messageId);
  let prefix = wholeChat(view);
  while (prefix.turn > turn) prefix = oneTurnBack(view, prefix);
  return prefix;
}
