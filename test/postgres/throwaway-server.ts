import { execFile, execFileSync, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { appendFile, chown, mkdtemp, rm, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

export interface PostgresServer {
  url: string;
  close(): Promise<void>;
}

export interface ThrowawayServer extends PostgresServer {
  /** Ends it without a checkpoint, as a crash would. */
  crash(): Promise<void>;
  start(): Promise<void>;
}

/** The server that LORELOG_TEST_POSTGRES names, whose user must be able to make databases; else a throwaway one. */
export async function someServer(): Promise<PostgresServer> {
  const url = process.env.LORELOG_TEST_POSTGRES;
  return url ? { url, close: async () => {} } : throwawayServer();
}

/** A real server on a free loopback port, with its data in a temporary folder. */
export async function throwawayServer(): Promise<ThrowawayServer> {
  const dir = await mkdtemp(join(tmpdir(), "lorelog-postgres-"));
  const data = join(dir, "data");
  const user = unprivilegedUser();
  const run = async (program: string, ...args: string[]) => {
    await promisify(execFile)(programPath(program), ["--pgdata", data, ...args], { cwd: dir, ...user });
  };
  const [password, port] = [randomUUID(), await freePort()];
  try {
    if (user) await chown(dir, user.uid, user.gid);
    await writeFile(join(dir, "password"), password, { mode: 0o644 });
    await run(
      "initdb",
      "--username=lorelog",
      "--pwfile=password",
      "--auth=scram-sha-256",
      "--encoding=UTF8",
      "--no-locale",
      "--no-sync",
    );
    const settings = `listen_addresses = '127.0.0.1'\nport = ${port}\nunix_socket_directories = ''\nautovacuum = off\n`;
    await appendFile(join(data, "postgresql.conf"), settings);
    const start = () => run("pg_ctl", "start", "--wait", "--log", join(dir, "log"));
    const crash = () => run("pg_ctl", "stop", "--wait", "--mode=immediate");
    await start();
    const close = async () => {
      if (existsSync(join(data, "postmaster.pid"))) await crash();
      await rm(dir, { recursive: true, force: true });
    };
    return { url: `postgres://lorelog:${password}@127.0.0.1:${port}/postgres`, start, crash, close };
  } catch (cause) {
    await rm(dir, { recursive: true, force: true });
    throw new Error("Could not start PostgreSQL. Install the server, and put initdb and pg_ctl on PATH.", { cause });
  }
}

export function hasServerPrograms(): boolean {
  return spawnSync(programPath("initdb"), ["--version"]).status === 0;
}

/** Debian keeps the server's programs off PATH. */
function programPath(program: string): string {
  const root = "/usr/lib/postgresql";
  const paths = existsSync(root) ? readdirSync(root).map((version) => join(root, version, "bin", program)) : [];
  return paths.findLast((path) => existsSync(path)) ?? program;
}

/** PostgreSQL does not run as root. */
function unprivilegedUser(): { uid: number; gid: number } | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  return { uid: id("-u"), gid: id("-g") };
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
