// Usage: npm run build && npx tsx bench/service.ts [--quick]
// 1,000 chats with 100 turns in flight and a model that takes no time: through the library alone, and over HTTP from
// this process to another. The prompt is small, so that the build does not hide what HTTP costs.
import { deepStrictEqual } from "node:assert";
import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createParser } from "eventsource-parser";
import { openEngine, scriptedModel } from "lorelog";
import { startServer } from "lorelog/server";
import { pino } from "pino";
import { Pool } from "undici";
import { inScratchDir, percentile, sideBySide, timed } from "./instruments.js";
import { presetOf } from "./workload.js";

const quick = process.argv.includes("--quick");
const [chats, inFlight, rounds] = quick ? [200, 100, 4] : [1000, 100, 6];
const warmUp = 2;
const owner = "bench";

const said = (chat: number, round: number) => `This is turn ${round} of chat ${chat}. Is the lamp lit tonight?`;
const answerTo = (text = "") => `${text} Aye, it is, and it will burn until the fog lifts from the harbour.`;

/** What the two host processes do when asked. */
async function openHost(dataDir: string) {
  const model = scriptedModel(({ messages }) => answerTo(messages.at(-1)?.content));
  const engine = await openEngine({ dataDir, model });
  const view = engine.as(owner);
  const preset = await view.presets.import(presetOf(["You are {{char}}, talking with {{user}}."]));
  const card = await view.cards.import(JSON.stringify({ name: "Mira", description: "She keeps the lighthouse." }));
  await sideBySide(chats, inFlight, (chat) => view.chats.create({ id: `${chat}`, preset: preset.id, card: card.id }));
  process.once("disconnect", () => engine.close().then(() => process.exit()));
  return {
    async serve() {
      const logger = pino(pino.destination({ dest: join(dataDir, "requests.log"), sync: false }));
      const { url } = await startServer(engine, { port: 0, logger, limits: { requestsPerMinute: 1e9 } });
      return { url, token: (await engine.tokens.create({ owner })).secret };
    },
    round: (round: number) =>
      sideBySide(chats, inFlight, async (id) => {
        const chat = await view.chats.get(`${id}`);
        await chat.addMessage({ text: said(id, round) });
        await chat.generate({ idempotencyKey: `${round}`, onChunk: () => {} });
      }),
    async cpuMs() {
      const { user, system } = process.cpuUsage();
      return (user + system) / 1000;
    },
    async heap() {
      gc?.();
      return process.memoryUsage().heapUsed / 2 ** 20;
    },
    /** Throws unless each chat holds every message and its own reply, once and in order. */
    verify: () =>
      sideBySide(chats, 1, async (id) => {
        const texts = Array.from({ length: warmUp + rounds }, (_, round) => said(id, round));
        const stored = await (await view.chats.get(`${id}`)).messages();
        deepStrictEqual(
          stored.map(({ text }) => text),
          texts.flatMap((text) => [text, answerTo(text)]),
        );
      }),
  };
}
type Host = Awaited<ReturnType<typeof openHost>>;

async function startHost(dataDir: string) {
  const child = fork(import.meta.filename, process.argv.slice(2), {
    execArgv: [...process.execArgv, "--expose-gc"],
    env: { PATH: process.env.PATH, BENCH_HOST_DIR: dataDir },
  });
  const exit = once(child, "exit");
  const died = exit.then(() => Promise.reject(new Error("A host process ended.")));
  const answer = async () => (await Promise.race([once(child, "message"), died]))[0].result;
  await answer();
  return {
    ask<Name extends keyof Host>(name: Name, round?: number): Promise<Awaited<ReturnType<Host[Name]>>> {
      child.send({ name, round });
      return answer();
    },
    async stop() {
      if (child.connected) child.disconnect();
      await exit;
    },
  };
}

/** One message and its streamed reply. Any other status or text is an error, which ends the run. */
async function turnOverHttp(pool: Pool, token: string, chat: number, round: number): Promise<void> {
  const post = async (path: string, body: object, more = {}) => {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json", ...more };
    const response = await pool.request({ method: "POST", path, headers, body: JSON.stringify(body) });
    const text = await response.body.text();
    if (response.statusCode >= 300) throw new Error(`${path}: ${text}`);
    return text;
  };
  await post(`/v1/chats/${chat}/messages`, { text: said(chat, round) });
  const streaming = { accept: "text/event-stream", "idempotency-key": `${round}` };
  let last = "{}";
  const parser = createParser({ onEvent: ({ data }) => (last = data) });
  parser.feed(await post(`/v1/chats/${chat}/generations`, {}, streaming));
  deepStrictEqual(JSON.parse(last).message?.text, answerTo(said(chat, round)));
}

async function costOf(host: Awaited<ReturnType<typeof startHost>>, work: () => Promise<unknown>) {
  const before = await host.ask("cpuMs");
  const ms = await timed(work);
  return { ms, cpuMs: (await host.ask("cpuMs")) - before, heap: await host.ask("heap") };
}

async function measure(dir: string): Promise<void> {
  const [library, service] = await Promise.all([startHost(join(dir, "library")), startHost(join(dir, "service"))]);
  const { url, token } = await service.ask("serve");
  const pool = new Pool(url, { connections: inFlight });
  try {
    const latencies: number[] = [];
    const costs: Record<"alone" | "served", Awaited<ReturnType<typeof costOf>>>[] = [];
    for (let round = 0; round < warmUp + rounds; round++) {
      const turn = async (chat: number) => latencies.push(await timed(() => turnOverHttp(pool, token, chat, round)));
      const alone = await costOf(library, () => library.ask("round", round));
      const served = await costOf(service, () => sideBySide(chats, inFlight, turn));
      if (round >= warmUp) costs.push({ alone, served });
    }
    await Promise.all([library.ask("verify"), service.ask("verify")]);

    const [halfway = 0, end = 0] = [costs[rounds / 2 - 1]?.served.heap, costs.at(-1)?.served.heap];
    const perTurn = (side: "alone" | "served", unit: "ms" | "cpuMs") =>
      costs.reduce((sum, cost) => sum + cost[side][unit], 0) / (chats * rounds);
    const counted = latencies.slice(warmUp * chats);
    const figures = {
      "library-turns-per-second": 1000 / perTurn("alone", "ms"),
      "service-turns-per-second": 1000 / perTurn("served", "ms"),
      "service-vs-library": perTurn("alone", "ms") / perTurn("served", "ms"),
      "library-cpu-ms-per-turn": perTurn("alone", "cpuMs"),
      "service-cpu-ms-per-turn": perTurn("served", "cpuMs"),
      "service-turn-p50-ms": percentile(counted),
      "service-turn-p99-ms": percentile(counted, 0.99),
      "service-heap-halfway-mib": halfway,
      "service-heap-end-mib": end,
      "service-memory-flatness": end / halfway,
    };
    for (const [name, value] of Object.entries(figures))
      console.log(`${name.padEnd(28)}${Number(value.toPrecision(3))}`);
    console.log(`${latencies.length} turns over HTTP: no error, and no message lost or doubled.`);
    const met = figures["service-vs-library"] >= 0.5 && figures["service-memory-flatness"] <= 1.2;
    console.log(`Targets (at least 0.5 of the library, memory at most 1.2): ${met ? "met" : "MISSED"}.`);
    if (!met && !quick) process.exitCode = 1;
  } finally {
    await Promise.all([pool.destroy(), library.stop(), service.stop()]);
  }
}

if (process.env.BENCH_HOST_DIR) {
  const host = await openHost(process.env.BENCH_HOST_DIR);
  process.on("message", async ({ name, round }: { name: keyof Host; round: number }) =>
    process.send?.({ result: await host[name](round) }),
  );
  process.send?.({});
} else {
  await inScratchDir(measure);
}
