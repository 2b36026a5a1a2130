// npm run bench:postgres [-- --quick]: appends against bare inserts on one server, and what a turn costs the database.

import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { type Engine, openEngine } from "lorelog";
import { startServer } from "lorelog/server";
import pg from "pg";
import { PostgresLog } from "../src/events/postgres/postgres-log.js";
import { newStream } from "../src/events/stream.js";
import { makeDatabase, sql } from "../test/postgres/databases.js";
import { startRelay } from "../test/postgres/relay.js";
import { someServer } from "../test/postgres/throwaway-server.js";
import { type Figures, inScratchDir, percentile, sampleInTurn, sideBySide, timed } from "./instruments.js";
import { heavyChat, takeTurn, Writer } from "./workload.js";

const quick = process.argv.includes("--quick");
const writer = new Writer(5);
const target = 0.4;

/** The bare side has the same driver, pool size and text, and is prepared too. Each row is its own transaction. */
async function appends(url: string, dataDir: string, width: number): Promise<Figures> {
  const [pool, log, engine] = [
    new pg.Pool({ connectionString: url }),
    await PostgresLog.open(url),
    await openEngine({ dataDir, log: url }),
  ];
  try {
    await pool.query("create table bare (chat text, version int, text text, primary key (chat, version))");
    const lanes = await Promise.all(
      Array.from({ length: width }, async (_, index) => ({
        stream: newStream("chat", "bench", `${index}`),
        chat: await engine.chats.create(),
        text: writer.userText(),
        inserted: 0,
        version: 0,
      })),
    );
    const each = Math.ceil((quick ? 200 : 1000) / Math.sqrt(width));
    const perSecond = (write: (lane: (typeof lanes)[number]) => Promise<unknown>) => async () => {
      const ms = await timed(() => Promise.all(lanes.map((lane) => sideBySide(each, 1, () => write(lane)))));
      return (1000 * each * width) / ms;
    };
    const rates = await sampleInTurn(
      { rounds: quick ? 3 : 7, warmUp: 1 },
      {
        insert: perSecond((lane) =>
          pool.query({
            name: "bare",
            text: "insert into bare values ($1, $2, $3)",
            values: [lane.stream.id, ++lane.inserted, lane.text],
          }),
        ),
        append: perSecond(async (lane) => {
          const message = {
            id: `m${lane.version}`,
            role: "user" as const,
            name: "Tom",
            sentAt: Date.now(),
            swipes: [lane.text],
          };
          const events = [{ type: "message.added" as const, data: { message } }];
          lane.version = await log.append([{ stream: lane.stream, expected: lane.version, events }], {
            time: Date.now(),
          });
        }),
        addMessage: perSecond(({ chat, text }) => chat.addMessage({ text })),
      },
    );
    const overInserts = (samples: number[]) =>
      percentile(samples.map((rate, round) => rate / (rates.insert[round] ?? 0)));
    return {
      "inserts a second": percentile(rates.insert),
      "appends a second": percentile(rates.append),
      "addMessage calls a second": percentile(rates.addMessage),
      "append / insert": overInserts(rates.append),
      "addMessage / insert": overInserts(rates.addMessage),
    };
  } finally {
    await Promise.all([pool.end(), log.close(), engine.close()]);
  }
}

/** A turn is a message, the start of a generation with its prompt, and its completion, in the heavy scene. */
async function turns(url: string, dataDir: string): Promise<Figures> {
  const relay = await startRelay(url);
  const nodes = await Promise.all(
    ["a", "b"].map((name) => openEngine({ dataDir: join(dataDir, name), log: relay.url })),
  );
  try {
    const [first, second] = nodes as [Engine, Engine];
    const here = await heavyChat(first, 300);
    const there = await second.chats.get(here.id);
    const tripsEach = async (count: number, play: (turn: number) => Promise<unknown>) => {
      relay.trips.length = 0;
      await sideBySide(count, 1, play);
      return relay.trips.filter((name) => name !== "tombstones").length / count;
    };
    await tripsEach(20, () => takeTurn(here, writer));
    const count = quick ? 50 : 400;
    const [before, cpu] = [await sizes(url), process.cpuUsage()];
    const warm = await tripsEach(count, () => takeTurn(here, writer));
    const [{ user, system }, after] = [process.cpuUsage(cpu), await sizes(url)];
    return {
      "round trips, same node": warm,
      "round trips, first turn on a new node": await tripsEach(1, () => takeTurn(there, writer)),
      "round trips, nodes taking turns": await tripsEach(40, (turn) => takeTurn(turn % 2 ? there : here, writer)),
      "round trips over HTTP, same node": await overHttp(first, here.id, (play) => tripsEach(20, play)),
      "node's processor ms, with the relay": (user + system) / 1000 / count,
      "bytes of tables and indexes": (after.stored - before.stored) / count,
      "bytes of write-ahead log": (after.wal - before.wal) / count,
    };
  } finally {
    await Promise.all(nodes.map((node) => node.close()));
    await relay.close();
  }
}

/** With an owner's token, and an idempotency key wherever the request takes one. */
async function overHttp(engine: Engine, chat: string, measure: (play: () => Promise<void>) => Promise<number>) {
  const { secret } = await engine.tokens.create({ owner: "default" });
  const service = await startServer(engine, { port: 0 });
  const post = async (path: string, body: object) => {
    const headers = {
      authorization: `Bearer ${secret}`,
      "content-type": "application/json",
      "idempotency-key": randomUUID(),
    };
    const response = await fetch(`${service.url}/v1/chats/${chat}/${path}`, {
      method: "POST",
      headers,
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(await response.text());
    return (await response.json()) as { id: string };
  };
  const play = async () => {
    await post("messages", { text: writer.userText() });
    await post(`generations/${(await post("generations/begin", {})).id}/complete`, { text: writer.replyText() });
  };
  return measure(play).finally(() => service.close());
}

async function sizes(url: string) {
  const text = `select (pg_total_relation_size('lorelog.events') + pg_total_relation_size('lorelog.streams'))::float8 as stored,
    (pg_current_wal_lsn() - '0/0')::float8 as wal`;
  return (await sql<{ stored: number; wal: number }>(url, text))[0] ?? { stored: 0, wal: 0 };
}

const measures = {
  "one writer": (url: string, dir: string) => appends(url, dir, 1),
  "64 writers": (url: string, dir: string) => appends(url, dir, 64),
  "a turn": turns,
};

const server = await someServer();
try {
  for (const [name, measure] of Object.entries(measures).filter(([name]) => name.includes(process.argv[2] ?? ""))) {
    const { url, drop } = await makeDatabase(server.url);
    const figures = await inScratchDir((dir) => measure(url, dir)).finally(drop);
    console.log(name);
    for (const [figure, value] of Object.entries(figures)) {
      const verdict = figure === "append / insert" ? `  (target ${target}: ${value >= target ? "met" : "missed"})` : "";
      console.log(`  ${figure.padEnd(40)}${value.toFixed(value < 100 ? 2 : 0).padStart(9)}${verdict}`);
    }
  }
} finally {
  await server.close();
}
