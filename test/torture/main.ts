import { parseArgs } from "node:util";
import build from "../build.js";
import { inTemporaryDir } from "./child-process.js";
import { crashTrial } from "./crash-trial.js";
import { canMakeSmallDisk, diskTrial } from "./disk-trial.js";
import { largeValueTrial } from "./large-value-trial.js";
import { loadTrial } from "./load-trial.js";
import { modelTrial } from "./model-trial.js";
import { ownersTrial } from "./owners-trial.js";
import { raceTrial } from "./race-trial.js";

// The long form of the trials: npm run torture -- [--seed N] [--kills N] [--routes REGEX] [--chats N] [--turn-seconds N] [--owners N] [--all] [--verbose] [--profile] [trial...]
const { values, positionals } = parseArgs({
  options: {
    seed: { type: "string", default: "1" },
    kills: { type: "string", default: "2000" },
    routes: { type: "string" },
    chats: { type: "string", default: "200" },
    "turn-seconds": { type: "string", default: "10" },
    owners: { type: "string", default: "100000" },
    all: { type: "boolean" },
    verbose: { type: "boolean" },
    profile: { type: "boolean" },
  },
  allowPositionals: true,
});
const seed = Number(values.seed);
const log = values.verbose || values.profile ? console.log : undefined;

const trials: Record<string, () => Promise<unknown>> = {
  crashes: () => crashTrial({ kills: Number(values.kills), writers: 3, seed }),
  race: () => inTemporaryDir((dataDir) => raceTrial({ dataDir }, 3000)),
  model: () => modelTrial({ runs: 60, seed }),
  disk: async () => (canMakeSmallDisk() ? diskTrial(20) : "not run: it needs Linux with user namespaces"),
  load: () => {
    const routes = values.routes ? new RegExp(values.routes) : undefined;
    return loadTrial({
      seed,
      chats: Number(values.chats),
      turnSeconds: Number(values["turn-seconds"]),
      quietSeconds: routes ? 3 : 30,
      routes,
      log,
      secondsPerRoute: values.all || routes ? undefined : 3,
      profile: values.profile,
    });
  },
  owners: () => ownersTrial({ few: 1000, many: Number(values.owners), log, profile: values.profile }),
  "large-value": () => largeValueTrial(2000),
};

await build();
for (const name of positionals.length > 0 ? positionals : Object.keys(trials)) {
  const trial = trials[name];
  if (!trial) throw new Error(`There is no trial "${name}". Choose from ${Object.keys(trials).join(", ")}.`);
  const started = performance.now();
  const figures = await trial();
  console.log(
    `${name.padEnd(12)} ${((performance.now() - started) / 1000).toFixed(0).padStart(4)} s  ${JSON.stringify(figures)}`,
  );
}
