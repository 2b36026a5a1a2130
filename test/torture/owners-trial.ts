import { fork } from "node:child_process";
import { join } from "node:path";
import { openEngine } from "../../src/index.js";
import { ask, compileScript, inTemporaryDir } from "./child-process.js";
import { type Call, type Client, clientOf } from "./load/client.js";
import { usualFile } from "./load/files.js";
import { type ApiDocument, routesOf } from "./load/offender.js";
import type { Readings, Started } from "./load/server.js";
import { listOf } from "./load/texts.js";

export interface OwnersOptions {
  few: number;
  many: number;
  /** Gets a line for each request among the many. */
  log?: (line: string) => void;
  profile?: boolean;
}

interface Cost extends Readings {
  status: number;
  /** Of the request's first sending, which may have built an index. */
  first: Readings;
}

/** A request grows with the store if it costs this much more among the many. */
const growth = { factor: 3, plusMs: 20 };
const mostBlockMs = 50;
const card = JSON.stringify({ name: "Mira", first_mes: "Hello." });
const preset = JSON.stringify({
  prompts: [{ identifier: "main", name: "Main", role: "system", content: "Play." }],
  prompt_order: [{ identifier: "main", enabled: true }],
});

/** Sends the same small requests to a service with few owners and with many, and names those that cost more or block. */
export function ownersTrial({ few, many, log, profile }: OwnersOptions) {
  return inTemporaryDir(async (dir) => {
    const [dataDir, script] = [join(dir, "data"), await compileScript(new URL("load/server.ts", import.meta.url), dir)];
    await addOwners(dataDir, 0, few);
    const before = await costs(script, dataDir, "few");
    await addOwners(dataDir, few, many);
    const after = await costs(script, dataDir, "many", profile, (name, { status, cpuMs, first, stacks }) => {
      const figures = [before.get(name)?.cpuMs ?? 0, cpuMs, first.cpuMs, first.blockCpuMs];
      log?.(`${figures.map((figure) => figure.toFixed(0).padStart(7)).join("")}  ${name}: ${status}`);
      for (const stack of stacks ?? first.stacks ?? []) log?.(`${" ".repeat(32)}${stack}`);
    });
    const failed = [...before, ...after].filter(([, { status }]) => status === 0 || status >= 500);
    if (failed.length > 0) throw new Error(failed.map(([name, { status }]) => `${name}: ${status}`).join("\n"));
    const where = (test: (cost: Cost, name: string) => boolean) =>
      [...after].flatMap(([name, cost]) => (test(cost, name) ? name : []));
    return {
      requests: after.size,
      growing: where(({ cpuMs }, name) => cpuMs > growth.factor * (before.get(name)?.cpuMs ?? 0) + growth.plusMs),
      blocking: where(({ blockCpuMs, first }) => Math.max(blockCpuMs, first.blockCpuMs) > mostBlockMs),
    };
  });
}

/** Each has a card, a chat and a token, and one in ten a preset and a stack. */
async function addOwners(dataDir: string, from: number, to: number): Promise<void> {
  const engine = await openEngine({ dataDir });
  let next = from;
  const addOwner = async (nth: number) => {
    const [owner, id] = [`owner-${nth}`, `own-${nth}`];
    const view = engine.as(owner);
    await Promise.all([view.cards.import(card, { id }), engine.tokens.create({ owner })]);
    if (nth % 10 === 0) await view.presets.import(preset, { id });
    if (nth % 10 === 0) await view.stacks.create({ id, name: id, parts: [{ layer: id, scope: "default" }] });
    await view.chats.create({ id, card: id });
  };
  const lane = async () => {
    while (next < to) await addOwner(next++);
  };
  await Promise.all(listOf(128, lane)).finally(() => engine.close());
}

async function costs(script: string, dataDir: string, round: string, profile = false, onCost?: OnCost) {
  const server = fork(script, [dataDir, "http://127.0.0.1:1", "0", String(profile ? mostBlockMs : 0)], {
    execArgv: [],
  });
  try {
    const { url, secret } = await ask<Started>(server);
    const document = (await (await fetch(`${url}/openapi.json`)).json()) as ApiDocument;
    const authorization = `Bearer ${secret}`;
    const callers = {
      owner: clientOf(url, { authorization, "lorelog-owner": "owner-0" }),
      administrator: clientOf(url, { authorization }),
    };
    const measure = async (client: Client, call: Call) => {
      await ask(server, "report");
      const { status } = await client(call);
      return { status, ...(await ask<Readings>(server, "report")) };
    };
    const found = new Map<string, Cost>();
    for (const [caller, client] of Object.entries(callers)) {
      for (const [title, call] of callsOf(document, `${caller}-${round}`, caller === "owner")) {
        const first = await measure(client, call(1));
        const cost = { ...(await measure(client, call(2))), first };
        found.set(`${caller} ${title}`, cost);
        onCost?.(`${caller} ${title}`, cost);
      }
    }
    return found;
  } finally {
    server.kill("SIGKILL");
  }
}

type OnCost = (name: string, cost: Cost) => void;

/** Every route that reads, for a thing that is there and one that is not, and then making and deleting things. */
function* callsOf(document: ApiDocument, fresh: string, isOwner: boolean): Generator<[string, (nth: number) => Call]> {
  for (const { method, path, parameters = [], again } of routesOf(document)) {
    const isForOwners = !/^\/v1\/(tokens|owners)/.test(path);
    if (method !== "GET" || again || (isOwner && !isForOwners)) continue;
    const query = parameters.some(({ name }) => name === "limit") ? "?limit=20" : "";
    const at = (id: string) => () => ({
      method,
      path: path.replace("{owner}", "owner-0").replace(/{\w+}/g, id) + query,
    });
    yield [`GET ${path}`, at("own-0")];
    if (/^\/v1\/\w+\/{\w+}$/.test(path)) yield [`GET ${path}, missing`, at("missing")];
  }
  for (const kind of ["preset", "card", "lorebook"] as const) {
    const body = (nth: number) => usualFile(kind).replace("road0", `${fresh}-${nth}`);
    yield [
      `POST /v1/${kind}s`,
      (nth) => ({ method: "POST", path: `/v1/${kind}s?id=${fresh}-${nth}`, body: body(nth) }),
    ];
    yield [`DELETE /v1/${kind}s/{id}`, (nth) => ({ method: "DELETE", path: `/v1/${kind}s/${fresh}-${nth}` })];
  }
  yield ["POST /v1/chats", (nth) => ({ method: "POST", path: "/v1/chats", body: `{"id":"${fresh}-${nth}"}` })];
  yield ["DELETE /v1/chats/{chat}", (nth) => ({ method: "DELETE", path: `/v1/chats/${fresh}-${nth}` })];
  if (isOwner) return;
  yield ["POST /v1/tokens", (nth) => ({ method: "POST", path: "/v1/tokens", body: `{"owner":"${fresh}-${nth}"}` })];
  yield ["DELETE /v1/tokens/{id}, missing", () => ({ method: "DELETE", path: "/v1/tokens/0123456789ab" })];
  yield ["DELETE /v1/owners/{owner}", (nth) => ({ method: "DELETE", path: `/v1/owners/${fresh}-${nth}` })];
}
