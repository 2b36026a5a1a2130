import { z } from "zod";
import { pause, sortedAfter, weightOf } from "../slicing.js";
import { Problem } from "./problem.js";

export const pageQuery = z.strictObject({
  limit: z.coerce.number().int().min(1).max(1000).default(100),
  cursor: z.string().optional().describe("The `next` of the page before."),
});
export type PageQuery = z.output<typeof pageQuery>;

export interface Page<Item> {
  items: Item[];
  next?: string;
}

export function pageSchema<Item extends z.ZodType>(item: Item) {
  return z.object({ items: z.array(item), next: z.string().optional().describe("Absent on the last page.") });
}

/** A page ends with the item that takes it past this much memory, and so may have fewer than `limit`. */
export const pageBytes = 8 * 2 ** 20;

export function encodeCursor(position: unknown): string {
  return Buffer.from(JSON.stringify(position)).toString("base64url");
}

export function decodeCursor<Position>(schema: z.ZodType<Position>, cursor: string | undefined): Position | undefined {
  if (cursor === undefined) return undefined;
  try {
    return schema.parse(JSON.parse(Buffer.from(cursor, "base64url").toString()));
  } catch {
    throw new Problem("invalid_argument", 'The cursor is not one of this list. Pass the "next" of the page before.');
  }
}

/** Makes a page from at most `limit + 1` items. The extra one shows that there is a next page. */
export function pageFrom<Item>(
  items: readonly Item[],
  limit: number,
  positionOf: (item: Item, count: number) => unknown,
): Page<Item> {
  let [count, bytes] = [0, 0];
  while (count < Math.min(limit, items.length) && bytes <= pageBytes) bytes += weightOf(items[count++], pageBytes);
  const last = items.length > count ? items[count - 1] : undefined;
  return { items: items.slice(0, count), next: last && encodeCursor(positionOf(last, count)) };
}

/** A page of a list that is in memory, in the order of a unique key. Changes between pages skip or repeat no item. */
export async function pageOf<Item>(
  all: readonly Item[],
  query: PageQuery,
  keyOf: (item: Item) => string,
): Promise<Page<Item>> {
  return pageFrom(await sortedAfter(all, keyOf, decodeCursor(z.string(), query.cursor)), query.limit, keyOf);
}

export function pageByName<Item extends { id: string; name: string; owner?: string }>(
  all: readonly Item[],
  query: PageQuery,
): Promise<Page<Item>> {
  return pageOf(all, query, ({ name, owner = "", id }) => [name.toLowerCase().slice(0, 64), owner, id].join("\n"));
}

/** For a list whose own order matters. The cursor is a position in it. */
export function pageInOrder<Item>(all: readonly Item[], { cursor, limit }: PageQuery): Page<Item> {
  const start = decodeCursor(z.int().min(0), cursor) ?? 0;
  return pageFrom(all.slice(start), limit, (_, count) => start + count);
}

const messagesPerRead = 16;

/**
 * Reads the `last` messages a few at a time, and stops once they are more than a page may hold. `read` is given the id
 * of the oldest so far, and the version that the first read saw. The rest of the result is the first read's.
 */
export async function readBack<Read extends { version: number; messages: { id: string }[] }>(
  last: number,
  read: (count: number, place?: { before: string; version: number }) => Promise<Read>,
): Promise<Read> {
  const first = await read(Math.min(last, messagesPerRead));
  let [batch, messages] = [first.messages, first.messages];
  for (let bytes = 0; batch.length === messagesPerRead && messages.length < last; ) {
    const [oldest, ...newer] = batch as [{ id: string }];
    // The oldest is left out, so that a list that is cut here still has one message more than its page.
    for (const message of newer) bytes += weightOf(message);
    if (bytes > pageBytes) break;
    await pause();
    const place = { before: oldest.id, version: first.version };
    batch = (await read(Math.min(last - messages.length, messagesPerRead), place)).messages;
    messages = batch.concat(messages);
  }
  return { ...first, messages };
}
