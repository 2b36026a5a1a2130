import { type ChildProcess, fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ask, compileScript, inTemporaryDir } from "./child-process.js";
import { type Call, type Client, clientOf, jsonOf } from "./load/client.js";
import { type Shape, shapes } from "./load/files.js";
import { type ApiDocument, Offender, prepares, type Route, routesOf, titleOf } from "./load/offender.js";
import type { Played } from "./load/players.js";
import type { Readings, Started } from "./load/server.js";
import { listOf } from "./load/texts.js";
import { seededRandom } from "./seeded-random.js";

export interface LoadOptions {
  seed: number;
  chats: number;
  quietSeconds: number;
  /** Between the turns of each good chat. By default 10. */
  turnSeconds?: number;
  /** The service's default limits are divided by this, for a short form. */
  shrink?: number;
  /** Only the routes that match, beside the imports that they need. */
  routes?: RegExp;
  /** A route that has taken this long gets no more cases. By default it gets all six. */
  secondsPerRoute?: number;
  /** Gets a line for each route and shape. */
  log?: (line: string) => void;
  /** Also logs what the server did in each long block. The profiler slows it. */
  profile?: boolean;
}

const heapMb = 512;
const targets = { blockMs: 50, p99Factor: 3 };
/** How many calls go at once: of ten times the usual size, and of one other shape. */
const atOnce = { tenfold: 16, worst: 4 };

/**
 * One owner sends worst cases to every route of the service's own document, while good chats play. It throws if the
 * server ends, or answers anyone with an error of its own. Times depend on the machine, so a miss is only reported.
 */
export function loadTrial(options: LoadOptions) {
  return inTemporaryDir(async (dir) => {
    const children: ChildProcess[] = [];
    const compile = async (name: string) => {
      await mkdir(join(dir, name));
      return compileScript(new URL(`load/${name}.ts`, import.meta.url), join(dir, name));
    };
    const start = (script: string, args: unknown[], execArgv: string[] = []) => {
      children.push(fork(script, args.map(String), { execArgv }));
      return children.at(-1) as ChildProcess;
    };
    try {
      const players = start(await compile("players"), [options.chats, (options.turnSeconds ?? 10) * 1000]);
      const [mock, script] = await Promise.all([ask<string>(players), compile("server")]);
      const serve = (port: string) =>
        start(
          script,
          [join(dir, "data"), mock, port, options.profile ? targets.blockMs : 0],
          [`--max-old-space-size=${heapMb}`],
        );
      let server = serve("0");
      const started = await ask<Started>(server);
      await ask(players, started);
      const readings = () => ask<Readings>(server, "report");
      const restart = async () => {
        server = serve(new URL(started.url).port);
        await ask(server);
      };
      return await compare({ ...options, ...started, players, readings, restart, mock });
    } finally {
      for (const child of children) child.kill("SIGKILL");
    }
  });
}

interface Trial extends LoadOptions, Started {
  players: ChildProcess;
  /** The server's, since they were last asked for. It rejects if the server has ended. */
  readings(): Promise<Readings>;
  restart(): Promise<void>;
  mock: string;
}

async function compare(trial: Trial) {
  const { players, readings, quietSeconds } = trial;
  const phase = async <T>(work: Promise<T>) => ({ result: await work, ...(await ask<Played>(players, "report")) });
  const warmUp = await phase(sleep(quietSeconds * 400));
  await readings();
  const quiet = await phase(sleep(quietSeconds * 1000).then(readings));
  trial.log?.(`The quiet p99 is ${p99Of(quiet)} ms.\n    cpu  block   time   heap   turn    p99`);
  const { rows, statuses, served, casesLeftOut, faults, attacked } = await offend(trial);
  const titles = new Set(rows.map(({ route }) => titleOf(route)));
  const errors = [...new Set([warmUp, quiet, attacked].flatMap(({ errors }) => errors))];
  const problems = [...faults, ...errors.map((error) => `A good chat got ${error}`)];

  const most = (name: Exclude<keyof Readings, "stacks">) => Math.round(Math.max(...rows.map((row) => row[name])));
  const [quietP99Ms, p99Ms] = [p99Of(quiet), p99Of(attacked)];
  const blocking = rows.filter((row) => (row.blockCpuMs || row.blockMs) > targets.blockMs);
  const figures = {
    routes: titles.size,
    /** An administrator's routes are among these. */
    routesThatOnlyRefused: [...titles].filter((title) => !served.has(title)),
    statuses,
    goodTurns: attacked.turnMs.length,
    quietP99Ms,
    p99Ms,
    p99Holds: p99Ms <= targets.p99Factor * quietP99Ms,
    quietBlockMs: Math.round(quiet.result.blockMs),
    longestBlockMs: most("blockMs"),
    longestBlockCpuMs: most("blockCpuMs"),
    cases: rows.length,
    casesLeftOut,
    casesOver50Ms: blocking.length,
    worstCase: blocking.sort((a, b) => b.blockCpuMs - a.blockCpuMs)[0]?.name,
    peakHeapMb: most("heapMb"),
    peakRssMb: most("rssMb"),
  };
  if (problems.length > 0) throw new Error([...problems, JSON.stringify(figures)].join("\n"));
  return figures;
}

async function offend({
  url,
  secret,
  players,
  mock,
  seed,
  shrink = 1,
  routes,
  secondsPerRoute,
  log,
  ...server
}: Trial) {
  const administrator = clientOf(url, { authorization: `Bearer ${secret}` });
  const token = await jsonOf<Started>(
    administrator({ method: "POST", path: "/v1/tokens", body: '{"owner":"offender"}' }),
  );
  const client = patient(clientOf(url, { authorization: `Bearer ${token.secret}` }));
  const document = (await (await fetch(`${url}/openapi.json`)).json()) as ApiDocument;
  const sizes = { bodyBytes: 2 ** 22 / shrink, fileBytes: 2 ** 25 / shrink };
  const rows: (Readings & { route: Route; name: string })[] = [];
  const statuses: Record<number, number> = {};
  const served = new Set<string>();
  const faults: string[] = [];
  const attacked: Played = { turnMs: [], errors: [] };
  let casesLeftOut = 0;

  for (const route of routesOf(document)) {
    const title = titleOf(route);
    const isNeeded = /^POST \/v1\/(presets|cards|lorebooks|chat-imports|stacks)$/.test(title);
    if (routes && !routes.test(title) && !isNeeded) continue;
    // Each route has its own draws, so that it gets the same cases when it is run alone.
    const random = seededRandom(`${seed} ${title}`);
    const offender = new Offender({ client, document, random, mock, ...sizes });
    const run = async (shape: Shape, copies: number) => {
      const name = `${title} ${shape}${route.again ? " again" : ""}${copies > 1 ? ` x${copies}` : ""}`;
      const [outcomes, start] = [new Set<string>(), performance.now()];
      const send = async (call: Call) => {
        const { status, text } = await client({ ...call, idempotencyKey: randomUUID() });
        statuses[status] = (statuses[status] ?? 0) + 1;
        outcomes.add(status < 400 ? String(status) : `${status} ${/"code":"(\w+)"/.exec(text)?.[1]}`);
        if (status >= 200 && status < 400) served.add(title);
        if (status === 0 || status >= 500) faults.push(`${name}: ${status} ${text.slice(0, 300)}`);
      };
      for await (const call of offender.calls(route, shape, copies === 1)) {
        await Promise.all(listOf(copies, () => send(call)));
        if (route.path.includes("/generations")) await offender.unlock(shape);
        if (copies > 1) break;
      }
      const { turnMs, errors } = await ask<Played>(players, "report");
      attacked.turnMs.push(...turnMs);
      attacked.errors.push(...errors);
      const readings = await server.readings().catch((error: Error) => void faults.push(`${name}: ${error.message}`));
      if (!readings) {
        log?.(`The server ended during ${name}.`);
        return server.restart();
      }
      rows.push({ ...readings, route, name });
      const figures = [readings.blockCpuMs, readings.blockMs, performance.now() - start, readings.heapMb];
      if (log) figures.push(Math.max(0, ...turnMs), p99Of(attacked));
      log?.(`${figures.map((figure) => figure.toFixed(0).padStart(7)).join("")}  ${name}: ${[...outcomes].join(", ")}`);
      for (const stack of readings.stacks ?? []) log?.(`${" ".repeat(46)}${stack}`);
    };
    const cases: [Shape, number][] = shapes.map((shape) => [shape, 1]);
    if (!routes || routes.test(title))
      cases.push(["tenfold", atOnce.tenfold], [shapes[1 + random(shapes.length - 1)] as Shape, atOnce.worst]);
    // Later routes need what some make. Of the other cases, the seed chooses which come before time runs out.
    const needed = prepares(route) ? cases.splice(0, shapes.length) : [];
    const end = performance.now() + (secondsPerRoute ?? Number.POSITIVE_INFINITY) * 1000;
    for (const [shape, copies] of needed) await run(shape, copies);
    while (cases.length > 0 && performance.now() < end)
      await run(...(cases.splice(random(cases.length), 1)[0] as [Shape, number]));
    casesLeftOut += cases.length;
  }
  return { rows, statuses, served, casesLeftOut, faults, attacked };
}

/** A refusal for the rate would hide what the call costs, so it is sent again. */
function patient(client: Client): Client {
  return async function send(call) {
    const answer = await client(call);
    return answer.text.includes('"rate_limited"') ? sleep(1000).then(() => send(call)) : answer;
  };
}

function p99Of({ turnMs }: Played): number {
  return Math.round(turnMs.sort((a, b) => a - b)[Math.ceil(0.99 * turnMs.length) - 1] ?? Number.NaN);
}
