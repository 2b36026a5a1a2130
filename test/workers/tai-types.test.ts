import { spawnSync } from "node:child_process";
import { mkdir, mkdtemp, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";

test("an author's editor gets the macro globals from lorelog/tai", async () => {
  const root = await mkdtemp(join(tmpdir(), "lorelog-"));
  onTestFinished(() => rm(root, { recursive: true }));
  await mkdir(join(root, "node_modules"));
  await symlink(resolve("."), join(root, "node_modules/lorelog"));
  const script = `/// <reference types="lorelog/tai" />
    TAI.store.chat.set("roll", dice("2d6") + rand(1, 6) + TAI.time.hour);
    if (chance(30)) print(rand(TAI.card.names).toUpperCase(), TAI.vars.keys());
    TAI.generated.blocks = [{ type: "think", text: TAI.chat.lastMessage }];
    TAI.chat.lastMesage;`;
  await writeFile(join(root, "macro.js"), script);
  const options = ["--noEmit", "--allowJs", "--checkJs", "--module", "nodenext", "--lib", "es2023", "macro.js"];
  const { stdout } = spawnSync(resolve("node_modules/.bin/tsc"), options, { cwd: root, encoding: "utf8" });
  expect(stdout.trim()).toMatch(/^macro\.js\(5,\d+\): error TS\d+: Property 'lastMesage' does not exist.*$/);
});
