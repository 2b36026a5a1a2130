import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { compileScript, inTemporaryDir } from "./child-process.js";
import { crashTrial } from "./crash-trial.js";
import { canMakeSmallDisk, diskTrial } from "./disk-trial.js";
import { largeValueTrial } from "./large-value-trial.js";
import { loadTrial } from "./load-trial.js";
import { modelTrial } from "./model-trial.js";
import { ownersTrial } from "./owners-trial.js";

// The short forms. Each trial throws at the first promise that is broken.

test("killed writers lose no acknowledged write and double none", async () => {
  expect((await crashTrial({ kills: 6, writers: 3, seed: 1 })).acknowledged).toBeGreaterThan(0);
});

test("live views, rebuilt views and past versions agree with a naive model", async () => {
  expect((await modelTrial({ runs: 5, seed: 1 })).commands).toBeGreaterThan(200);
});

test.runIf(canMakeSmallDisk())("a full or read-only disk acknowledges nothing, and the engine goes on", async () => {
  expect((await diskTrial(2)).refusals).toBe(8);
});

test("changing one field of a 50 KB value keeps the log small and turn 37 readable", async () => {
  expect((await largeValueTrial(80)).valueBytes).toBeGreaterThan(50_000);
});

test("one owner's worst cases at the routes of variables and cards end in no error", async () => {
  const figures = await loadTrial({ seed: 1, chats: 10, quietSeconds: 1, shrink: 64, routes: /store|cards/ });
  expect(figures.routes).toBeGreaterThan(15);
  expect(figures.goodTurns).toBeGreaterThan(0);
}, 300_000);

test("what would outgrow its share of a small heap is refused, and the rest goes on", async () => {
  const { stdout } = await inTemporaryDir(async (dir) => {
    const script = await compileScript(new URL("small-heap.ts", import.meta.url), dir);
    return promisify(execFile)(process.execPath, [
      "--max-old-space-size=128",
      "--max-semi-space-size=4",
      script,
      join(dir, "data"),
    ]);
  });
  expect(JSON.parse(stdout)).toEqual({
    "a book that fits": "done",
    "a book": "limit_exceeded",
    personas: "limit_exceeded",
    "a long chat": "done",
    "its fork": "limit_exceeded",
    "its last message": "done",
  });
}, 120_000);

test("every small request is answered among few owners and among more", async () => {
  expect((await ownersTrial({ few: 10, many: 150 })).requests).toBeGreaterThan(150);
}, 120_000);
