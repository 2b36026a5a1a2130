import { type ChildProcess, spawn } from "node:child_process";
import { mkdtemp, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";
import { programOptions } from "../../scripts/bundle-program.js";

export async function inTemporaryDir<T>(work: (dir: string) => Promise<T>): Promise<T> {
  const dir = await mkdtemp(join(tmpdir(), "lorelog-trial-"));
  return work(dir).finally(() => rm(dir, { recursive: true, force: true }));
}

/** Makes a script plain JavaScript that runs the built library, so that starting it hundreds of times is cheap. */
export async function compileScript(script: URL, dir: string): Promise<string> {
  const outfile = join(dir, "script.mjs");
  await build({
    entryPoints: [fileURLToPath(script)],
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    plugins: [
      {
        name: "built-library",
        setup: (plugin) =>
          plugin.onResolve({ filter: /^(\.\.\/)+src\// }, ({ path, resolveDir }) => ({
            path: pathToFileURL(resolve(resolveDir, path.replace("src/", "dist/"))).href,
            external: true,
          })),
      },
    ],
  });
  return outfile;
}

/** For scripts that are started thousands of times: they take the library with them, bundled as the command line is. */
export async function bundleScripts(scripts: URL[], dir: string): Promise<string[]> {
  const options = programOptions(dir);
  options.plugins.unshift({
    name: "built-library",
    setup: (plugin) =>
      plugin.onResolve({ filter: /^(\.\.\/)+src\// }, ({ path, resolveDir }) => ({
        path: resolve(resolveDir, path.replace("src/", "dist/")),
      })),
  });
  const entryPoints = scripts.map((script, index) => ({ in: fileURLToPath(script), out: `script-${index}` }));
  await build({ ...options, entryPoints, bundle: true, format: "esm", outExtension: { ".js": ".mjs" } });
  await symlink(resolve("node_modules"), join(dir, "node_modules"), "junction");
  return entryPoints.map(({ out }) => join(dir, `${out}.mjs`));
}

export interface Child {
  process: ChildProcess;
  /** After its last line has been read. */
  ended: Promise<{ code: number | null; signal: string | null; stderr: string }>;
}

/** Each line that the child prints is one JSON value. */
export function startChild<Line>([command = "", ...args]: string[], onLine: (line: Line) => void): Child {
  const child = spawn(command, args);
  let stderr = "";
  child.stderr.on("data", (chunk) => (stderr += chunk));
  createInterface({ input: child.stdout }).on("line", (line) => onLine(JSON.parse(line)));
  const ended: Child["ended"] = new Promise((resolve, reject) =>
    child.on("error", reject).on("close", (code, signal) => resolve({ code, signal, stderr })),
  );
  return { process: child, ended };
}

export async function runChild<Line>(command: string[]): Promise<Line[]> {
  const lines: Line[] = [];
  const { code, signal, stderr } = await startChild<Line>(command, (line) => lines.push(line)).ended;
  if (code !== 0) throw new Error(`A child process ended with ${signal ?? code}: ${stderr}`);
  return lines;
}

/** Sends the message, if there is one, and gives the child's next. */
export function ask<T>(child: ChildProcess, message?: string | object): Promise<T> {
  return new Promise((resolve, reject) => {
    const ended = () => reject(new Error(`A process ended with ${child.signalCode ?? child.exitCode}.`));
    if (!child.connected) return ended();
    child.once("exit", ended).once("message", (answer) => {
      child.off("exit", ended);
      resolve(answer as T);
    });
    if (message) child.send(message, (error) => error && reject(error));
  });
}
