import { spawnSync } from "node:child_process";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { compileScript, inTemporaryDir, runChild } from "./child-process.js";

const ownMounts = ["--map-root-user", "--mount"];

/** It takes Linux with user namespaces. The mounts are seen by no other process. */
export function canMakeSmallDisk(): boolean {
  return spawnSync("unshare", [...ownMounts, "true"]).status === 0;
}

/** Fills a real file system under a working engine, again and again, and then makes it read-only. */
export function diskTrial(rounds: number) {
  return inTemporaryDir(async (dir) => {
    const script = await compileScript(new URL("small-disk.ts", import.meta.url), dir);
    const disk = join(dir, "disk");
    await mkdir(disk);
    const command = ["unshare", ...ownMounts, process.execPath, script, disk, `${rounds}`];
    const [figures] = await runChild<{ acknowledged: number; refusals: number }>(command);
    return { rounds, ...figures };
  });
}
