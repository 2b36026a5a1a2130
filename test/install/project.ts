import { type ChildProcess, execFile, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { copyFile, mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";

/** Gives a program's standard output. If it fails, the error has all that it printed. */
export async function output(program: string, args: string[], options: object = {}): Promise<string> {
  const { stdout } = await promisify(execFile)(program, args, { maxBuffer: 2 ** 26, ...options }).catch((error) =>
    Promise.reject(new Error(`${error.message}\n${error.stdout}`)),
  );
  return String(stdout);
}

/** A newcomer's folder outside the checkout, in which `node` and `npm` are those of one installation of Node. */
export class Project {
  readonly dir: string;
  readonly #options: { cwd: string; env: NodeJS.ProcessEnv };

  static async create(node: string): Promise<Project> {
    const dir = await mkdtemp(join(tmpdir(), "lorelog-install-"));
    await writeFile(join(dir, "package.json"), '{ "private": true }');
    for (const file of ["preset.json", "mira.png"]) await copyFile(join("examples", file), join(dir, file));
    return new Project(dir, node);
  }

  private constructor(dir: string, node: string) {
    const ofThisRun = /^(LORELOG_|VITEST|NODE_ENV$|npm_(package|lifecycle|config_(local_)?prefix))/;
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !ofThisRun.test(name)));
    const folders = process.env.PATH?.split(delimiter).filter((folder) => !folder.includes("node_modules")) ?? [];
    // Native code must be compiled against this Node's headers, whatever npm is configured with.
    const home = dirname(dirname(node));
    if (existsSync(join(home, "include/node"))) env.npm_config_nodedir = home;
    this.dir = dir;
    this.#options = { cwd: dir, env: { ...env, PATH: [dirname(node), ...folders].join(delimiter) } };
  }

  write(file: string, text: string): Promise<void> {
    return writeFile(join(this.dir, file), text);
  }

  run(program: string, ...args: string[]): Promise<string> {
    return output(program, args, this.#options);
  }

  start(program: string, ...args: string[]): ChildProcess {
    return spawn(program, args, this.#options);
  }
}
