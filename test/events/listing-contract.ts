import { describe, expect, onTestFinished, test, vi } from "vitest";
import type { StorageOptions } from "../../src/engine/storage.js";
import { LiveTail } from "../../src/events/live-tail.js";
import type { Cursor, EventLog, FeedEntry, StreamQuery } from "../../src/events/log.js";
import { feedPageSize, readFeedPage } from "../../src/events/owner-feed.js";
import { newStream, type Stream } from "../../src/events/stream.js";
import { seededRandom } from "../torture/seeded-random.js";
import { at, chatWith, notes, openLog } from "./log-contract.js";

const some = (count: number) => notes(...Array.from({ length: count }, () => "x"));

async function create(log: EventLog, streams: Stream[]): Promise<void> {
  await log.append(
    streams.map((stream) => ({ stream, expected: 0, events: some(1) })),
    at,
  );
}

/** PostgreSQL's feed is late while any other transaction is open. */
async function feedOf(log: EventLog, count: number): Promise<FeedEntry[]> {
  return vi.waitUntil(async () => {
    const entries = await log.feed(undefined, count);
    return entries.length === count && entries;
  }, 10_000);
}

/** How every `EventLog` must page its streams, find one owner's events, and refuse bad ones. */
export function listingContract(place: () => Promise<StorageOptions>): void {
  const emptyLog = async () => openLog(await place());

  test("an append with an event that fails its schema stores nothing, and names the field", async () => {
    const log = await emptyLog();
    const stream = await chatWith(log, "a", "x");
    const bad = { type: "generation.cancelled", data: { id: "g", run: { model: 12 as never } } } as const;
    await expect(log.append([{ stream, expected: 1, events: [...some(1), bad] }], at)).rejects.toMatchObject({
      code: "invalid_argument",
      message: expect.stringContaining("generation.cancelled > run > model"),
    });
    expect(await log.heads([stream.id])).toEqual([1]);
  });

  test("pages of streams come by owner, then by alias, from any place and with none missed", async () => {
    const log = await emptyLog();
    const names = ["Chat", "Chat 2", "Chat 2 b", "Chat 3 x", "Chat!", "Chats", "a", "é"];
    const all = ["", ...names].flatMap((owner) => names.map((alias) => newStream("chat", owner, alias)));
    await create(log, [...all.toReversed(), newStream("card", "Chat", "b"), newStream("owner", "a", "a")]);
    for (const filter of [
      {},
      { owner: "Chat 2" },
      { alias: "Chat" },
      { owner: "a", alias: "a" },
    ] as Partial<Stream>[]) {
      const fits = ({ owner, alias }: Stream) => (filter.owner ?? owner) === owner && (filter.alias ?? alias) === alias;
      const page = (after: StreamQuery["after"]) => log.streams({ kind: "chat", ...filter, after, limit: 3 });
      expect(await page(undefined)).toEqual(all.filter(fits).slice(0, 3));
      for (const [index, stream] of all.entries()) {
        expect(await page(stream)).toEqual(
          all
            .slice(index + 1)
            .filter(fits)
            .slice(0, 3),
        );
      }
    }
    const [next] = await log.streams({ kind: "chat", after: { owner: "Chat 3", alias: "gone" }, limit: 1 });
    expect(next).toMatchObject({ owner: "Chat 3 x", alias: "Chat" });
  });

  test("a long list of streams is whole, and an inventory holds no append by half", async () => {
    const log = await emptyLog();
    const streams = Array.from({ length: 400 }, (_, n) => newStream(n % 2 ? "chat" : "card", "ann", `s${n}`));
    await create(log, streams);
    expect(await log.streams({ kind: "chat", owner: "ann" })).toHaveLength(200);
    const byId = streams.toSorted((a, b) => (a.id < b.id ? -1 : 1));

    for (const [round, owner] of [undefined, "ann"].entries()) {
      // By this clock every slice is spent, so the append can come between the pages.
      let now = performance.now();
      const clock = vi.spyOn(performance, "now").mockImplementation(() => (now += 10));
      const inventory = log.inventory(owner);
      const writes = byId.map((stream) => ({ stream, expected: "any" as const, events: some(70) }));
      const [heads] = await Promise.all([inventory, log.append(writes.slice(0, 1).concat(writes.slice(-1)), at)]);
      clock.mockRestore();
      expect(heads.map(({ stream }) => stream)).toEqual(byId);
      expect(heads[0]?.version).toBe(heads.at(-1)?.version);
      expect([1 + 70 * round, 71 + 70 * round]).toContain(heads[0]?.version);
    }
  });

  describe("one owner's feed", () => {
    test("is the whole feed without the others', from any cursor", async () => {
      const [log, random] = [await emptyLog(), seededRandom(1)];
      const streams = Array.from({ length: 12 }, (_, n) =>
        newStream(n % 2 ? "chat" : "card", ["ann", "", "bob"][n % 3] as string, `s${n}`),
      );
      const idle = Array.from({ length: 600 }, (_, n) => newStream("chat", "ann", `idle ${n}`));
      await create(log, [...streams, ...idle]);
      let count = streams.length + idle.length;
      for (let round = 0; round < 60; round++) {
        const events = some(1 + random(40));
        await log.append([{ stream: streams[random(12)] as Stream, expected: "any", events }], at);
        count += events.length;
      }
      const whole = await feedOf(log, count);
      for (let index = 0; index < count; index += 1 + random(120)) {
        const limit = [1, 7, 100, 5000][random(4)] as number;
        const wanted = whole.slice(index + 1).filter(({ stream }) => stream.owner !== "bob");
        expect(await log.ownersFeed(["ann", ""], whole[index]?.cursor as Cursor, limit)).toEqual(
          wanted.slice(0, limit),
        );
      }
    });

    test("reads one page of the others' events however many they have, stored or followed", async () => {
      const log = await emptyLog();
      const own = await chatWith(log, "own", "first");
      await log.append([{ stream: newStream("chat", "bob", "b"), expected: 0, events: some(5 * feedPageSize) }], at);
      await log.append([{ stream: own, expected: 1, events: some(1) }], at);
      await feedOf(log, 5 * feedPageSize + 2);
      const tail = await LiveTail.open(log);
      onTestFinished(() => tail.close());
      const feed = vi.spyOn(log, "feed");
      const versions = (entries: FeedEntry[]) => entries.map(({ version }) => version);

      const page = await readFeedPage(log, { owners: ["ann"] }, undefined);
      expect([versions(page.entries), page.isLast]).toEqual([[1, 2], true]);
      const follower = tail.follow({ owners: ["ann"] }, undefined, { urgent: true });
      expect(versions(await follower.next())).toEqual([1, 2]);
      await log.append([{ stream: own, expected: 2, events: some(1) }], at);
      expect(versions(await follower.next())).toEqual([3]);
      const pages = await Promise.all(feed.mock.results.map(({ value }) => value));
      expect(pages.filter(({ length }) => length === feedPageSize)).toHaveLength(2);
    });
  });
}
