import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { cliPath } from "../support/cli.js";
import { type Answer, Client } from "../support/server.js";

/** A `lorelog serve` process that can be killed and started again. */
export class Node {
  url = "";
  /** Set when it ended without being killed. */
  crash: string | undefined;
  readonly #dataDir: string;
  readonly #log: string;
  #process: ChildProcess | undefined;

  constructor(dir: string, name: string, log: string) {
    this.#dataDir = join(dir, name);
    this.#log = log;
  }

  async start(): Promise<void> {
    const args = [
      cliPath,
      "--json",
      "serve",
      "--port",
      "0",
      "--log-level",
      "error",
      "--limit",
      "requestsPerMinute=1000000",
    ];
    const child = spawn(process.execPath, args, { env: { LORELOG_LOG: this.#log, LORELOG_DATA_DIR: this.#dataDir } });
    this.#process = child;
    let stderr = "";
    child.stderr.on("data", (chunk) => (stderr += chunk));
    const ended = once(child, "close").then(() => {
      if (!child.killed) this.crash = `A node ended by itself: ${stderr}`;
    });
    const output = await Promise.race([once(child.stdout, "data"), ended]);
    if (!output) throw new Error(this.crash);
    this.url = JSON.parse(output[0]).url;
  }

  async kill({ wipe = false } = {}): Promise<void> {
    // Its port may go to another program.
    this.url = "";
    if (this.#process?.kill("SIGKILL")) await once(this.#process, "close");
    if (wipe) await rm(this.#dataDir, { recursive: true, force: true });
  }
}

/** A client behind a plain load balancer: each try goes to any node, until one gives an answer that is not a 503. */
export class Balancer {
  retries = 0;
  readonly #pick: () => Node;

  constructor(pick: () => Node) {
    this.#pick = pick;
  }

  async send(method: string, path: string, body?: unknown, key?: string): Promise<Answer> {
    for (const deadline = Date.now() + 90_000; Date.now() < deadline; this.retries++) {
      const { url } = this.#pick();
      const client = new Client(url, key ? { "idempotency-key": key } : {});
      const answer = url ? await client.send(method, path, body).catch(() => undefined) : undefined;
      if (answer && answer.status < 300) return answer;
      if (answer && answer.status !== 503) throw new Error(`${method} ${path}: ${JSON.stringify(answer.body)}`);
      await sleep(25);
    }
    throw new Error(`No node answered ${method} ${path}.`);
  }
}
