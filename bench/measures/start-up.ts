import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { inScratchDir, type Measure, percentile, sampleInTurn, timed, withEngine } from "../instruments.js";
import { heavyScene } from "../workload.js";

const lorelog = resolve(import.meta.dirname, "../../dist/bin/lorelog.js");
const node =
  (...args: string[]) =>
  () =>
    timed(() => execFileSync(process.execPath, args));

export const measure: Measure = () =>
  inScratchDir(async (dir) => {
    await withEngine(dir, heavyScene);
    const { bare, help, list } = await sampleInTurn(
      { rounds: 21, warmUp: 2 },
      {
        bare: node("-e", "0"),
        help: node(lorelog, "--help"),
        list: node(lorelog, "--data-dir", dir, "stacks", "list"),
      },
    );
    return {
      "help-vs-node": percentile(help) / percentile(bare),
      "stacks-list-vs-node": percentile(list) / percentile(bare),
      "bare-node-ms": percentile(bare),
      "stacks-list-ms": percentile(list),
    };
  });
