import { type ChildProcess, execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import { workspaceFiles } from "../story.js";
import { hostEntry, hostNode, offlineNpm } from "./install.js";
import { type Sent, startModel } from "./model.js";

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** Everything that would reach a network is off. */
function offlineConfig(root: string, modelPort: number, port: number, token: string) {
  const models = [{ id: "m", name: "m", contextWindow: 128_000, maxTokens: 1024 }];
  const mock = { api: "openai-completions", baseUrl: `http://127.0.0.1:${modelPort}/v1`, apiKey: "unused", models };
  const http = { endpoints: { chatCompletions: { enabled: true } } };
  return {
    update: { checkOnStart: false },
    telemetry: { enabled: false },
    discovery: { mdns: { mode: "off" } },
    gateway: { mode: "local", bind: "loopback", port, auth: { mode: "token", token }, http },
    logging: { file: join(root, "openclaw.log") },
    models: { mode: "replace", catalogRefresh: { enabled: false }, providers: { mock } },
    agents: {
      defaults: {
        skipBootstrap: true,
        model: { primary: "mock/m" },
        heartbeat: { every: "0m" },
        compaction: { mode: "default", keepRecentTokens: 1 },
      },
      entries: { main: { default: true, workspace: join(root, "main") }, second: { workspace: join(root, "second") } },
    },
    tools: { profile: "minimal", toolSearch: false },
    plugins: {
      allow: ["lorelog", "delivery-probe"],
      load: { paths: [join(import.meta.dirname, "delivery-probe")] },
      slots: { memory: "none" },
    },
  };
}

export type Installation = Awaited<ReturnType<typeof newInstallation>>;

/** An OpenClaw of its own in a temporary folder, with the agents `main` (Mira) and `second`, and a model to talk to. */
export async function newInstallation() {
  const root = await mkdtemp(join(tmpdir(), "lorelog-openclaw-"));
  const [model, port, token, node] = [await startModel(), await freePort(), randomUUID(), hostNode()];
  const write = async (path: string, text: string) => {
    await mkdir(dirname(join(root, path)), { recursive: true });
    await writeFile(join(root, path), text);
    return join(root, path);
  };
  const configFile = await write("state/openclaw.json", JSON.stringify(offlineConfig(root, model.port, port, token)));
  for (const [name, text] of Object.entries(workspaceFiles)) await write(`main/${name}`, text);
  await write("second/IDENTITY.md", "- Name: Otto");
  for (const folder of ["home", "tmp"]) await mkdir(join(root, folder));
  const env = {
    PATH: `${dirname(node)}${delimiter}${process.env.PATH}`,
    HOME: join(root, "home"),
    TMPDIR: join(root, "tmp"),
    NO_COLOR: "1",
    OPENCLAW_STATE_DIR: join(root, "state"),
    OPENCLAW_OFFLINE: "1",
    OPENCLAW_NO_AUTO_UPDATE: "1",
    OPENCLAW_DISABLE_BONJOUR: "1",
    ...offlineNpm(),
  };
  let gateway: ChildProcess | undefined;
  let log = "";

  async function stop(): Promise<void> {
    if (gateway?.kill()) await once(gateway, "close");
    gateway = undefined;
  }

  return {
    dataDir: join(root, "state", "lorelog"),
    requests: model.requests,
    write,
    stop,
    /** What the gateway has printed since it started. */
    log: () => log,

    /** Rejects unless the command exits with 0. */
    run: (...args: string[]) => promisify(execFile)(node, [hostEntry, ...args], { env, cwd: root }),

    /** Quicker than `openclaw config set`. */
    async configure(change: (plugins: { slots: object; entries: { lorelog: object } }) => void): Promise<void> {
      const config = JSON.parse(await readFile(configFile, "utf8"));
      change(config.plugins);
      await writeFile(configFile, JSON.stringify(config));
    },

    start: () =>
      new Promise<void>((resolve, reject) => {
        log = "";
        gateway = spawn(node, [hostEntry, "gateway", "run"], { env, cwd: root });
        gateway.once("close", () => reject(new Error(`The gateway ended:\n${log}`)));
        for (const stream of [gateway.stdout, gateway.stderr]) {
          stream?.on("data", (chunk) => {
            log += chunk;
            if (log.includes("[gateway] ready")) resolve();
          });
        }
      }),

    /** One turn through the gateway. Gives the first request that the model got. */
    async say(session: string, content: string): Promise<Sent[]> {
      const before = model.requests.length;
      const response = await fetch(`http://127.0.0.1:${port}/v1/chat/completions`, {
        method: "POST",
        headers: {
          authorization: `Bearer ${token}`,
          "content-type": "application/json",
          "x-openclaw-session-key": session,
        },
        body: JSON.stringify({ model: `openclaw/${session.split(":")[1]}`, messages: [{ role: "user", content }] }),
      });
      expect(await response.text(), log).toContain("An apple.");
      // A skipped engine or hook, or a failure of ours, still gives a reply.
      expect(log).not.toMatch(/degraded to "legacy"|handler from lorelog failed|lorelog: could not/);
      return model.requests[before] ?? [];
    },

    /** One turn as the web chat sends it. Gives the message that the user gets. */
    async chat(session: string, text: string): Promise<string> {
      const args = [
        join(import.meta.dirname, "chat-send.mjs"),
        hostEntry,
        `ws://127.0.0.1:${port}`,
        token,
        session,
        text,
      ];
      return (await promisify(execFile)(node, args, { env, timeout: 120_000 })).stdout;
    },

    async remove(): Promise<void> {
      await stop();
      model.close();
      await rm(root, { recursive: true, force: true });
    },
  };
}
