import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";

const version = "2026.9.6";
const cache = process.env.LORELOG_OPENCLAW_CACHE ?? join(homedir(), ".cache", "lorelog");
const hostDir = join(cache, `openclaw-${version}`);
const fetchedNode = join(cache, "node-24", "bin", "node");

export const hostEntry = join(hostDir, "node_modules", "openclaw", "openclaw.mjs");
export const tarball = join(cache, "lorelog.tgz");
/** The unpacked package, with dependencies of its own: the repository's may be built for another Node. */
export const linkedCopy = join(cache, "package");

const outputOf = (program: string, ...args: string[]) => execFileSync(program, args, { encoding: "utf8" }).trim();

function suitsHost(node: string): boolean {
  const [major = 0, minor = 0] = outputOf(node, "-p", "process.versions.node").split(".").map(Number);
  return (major === 24 && minor >= 16) || (major === 26 && minor >= 1) || major > 26;
}

export function hostNode(): string {
  const given = process.env.LORELOG_OPENCLAW_NODE;
  const found = (given ? [given] : [process.execPath, fetchedNode]).find((node) => existsSync(node) && suitsHost(node));
  if (found) return found;
  const cure = "OpenClaw needs Node 24.16 or 26.1. Run the tests with one, or set LORELOG_OPENCLAW_NODE to its path.";
  if (given) throw new Error(cure);
  try {
    outputOf("micromamba", "create", "-y", "-p", join(cache, "node-24"), "-c", "conda-forge", "nodejs>=24.16,<25");
  } catch (cause) {
    throw new Error(cure, { cause });
  }
  return fetchedNode;
}

/** Lets the host install a tarball's dependencies from npm's cache, which `install` has filled. */
export function offlineNpm(): Record<string, string> {
  const settings = ["cache", "registry"].map((name) => [`npm_config_${name}`, outputOf("npm", "config", "get", name)]);
  return { ...Object.fromEntries(settings), npm_config_offline: "true" };
}

/** The versions that the host forces on the dependencies of a plugin that it installs. */
function hostOverrides(): Record<string, string> {
  const workspace = join(dirname(hostEntry), "pnpm-workspace.yaml");
  const { parse } = createRequire(hostEntry)("yaml");
  const overrides: Record<string, string> = parse(readFileSync(workspace, "utf8")).overrides;
  return Object.fromEntries(Object.entries(overrides).filter(([name]) => !name.includes(">")));
}

/** The host and the dependencies are installed once, and the package is packed anew for each run. */
export default function install(): void {
  mkdirSync(hostDir, { recursive: true });
  const env = { ...process.env, PATH: `${dirname(hostNode())}${delimiter}${process.env.PATH}` };
  const npmInstall = (prefix: string, ...args: string[]) =>
    execFileSync("npm", ["install", "--prefix", prefix, "--ignore-scripts", "--no-audit", "--no-fund", ...args], {
      env,
      stdio: "inherit",
    });
  if (!existsSync(hostEntry)) npmInstall(hostDir, `openclaw@${version}`);

  const packed = outputOf("npm", "pack", "--ignore-scripts", "--silent", "--pack-destination", cache)
    .split("\n")
    .at(-1);
  renameSync(join(cache, packed ?? ""), tarball);
  rmSync(join(linkedCopy, "dist"), { recursive: true, force: true });
  outputOf("tar", "-xzf", tarball, "-C", cache);
  const manifest = join(linkedCopy, "package.json");
  const { devDependencies: _, scripts: __, ...published } = JSON.parse(readFileSync(manifest, "utf8"));
  writeFileSync(manifest, JSON.stringify(published, null, 2));
  npmInstall(linkedCopy, "--no-package-lock", "--prefer-offline");

  const rehearsal = join(cache, "as-the-host-installs");
  mkdirSync(rehearsal, { recursive: true });
  const root = { dependencies: { lorelog: `file:${tarball}` }, overrides: hostOverrides() };
  writeFileSync(join(rehearsal, "package.json"), JSON.stringify(root));
  npmInstall(rehearsal, "--no-package-lock", "--prefer-offline", "--legacy-peer-deps");
}
