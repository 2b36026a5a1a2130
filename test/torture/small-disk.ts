import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { compactDataDir, openEngine } from "../../src/index.js";

// Runs in a mount namespace of its own, where it makes a small disk and fills it.
const [disk = "", rounds] = process.argv.slice(2);
const dataDir = join(disk, "data");
const ballast = join(disk, "ballast");
const refused = { code: "storage_failed", message: /free space and permissions/ };
const fill = () => assert.throws(() => writeFileSync(ballast, Buffer.alloc(2 ** 25)), { code: "ENOSPC" });
execFileSync("mount", ["-t", "tmpfs", "-o", "size=16m", "tmpfs", disk]);

fill();
await assert.rejects(openEngine({ dataDir }), refused);
rmSync(ballast);

const engine = await openEngine({ dataDir });
const chats = await Promise.all([0, 1, 2, 3].map(() => engine.chats.create()));
const acknowledged = new Set<string>();
const stored = async () =>
  new Set((await Promise.all(chats.map((chat) => chat.messages()))).flat().map(({ id }) => id));
let refusals = 0;
for (let round = 0; round < Number(rounds); round++) {
  fill();
  await Promise.all(
    chats.map(async (chat) => {
      const write = async () => {
        for (;;) acknowledged.add((await chat.addMessage({ text: "word ".repeat(400) })).id);
      };
      await assert.rejects(write, refused);
      refusals++;
    }),
  );
  await assert.rejects(engine.operations.ready(), refused);
  await assert.rejects(engine.operations.backup(join(disk, "backup")), refused);
  assert.deepEqual(await stored(), acknowledged);
  rmSync(ballast);
  for (const chat of chats)
    for (let count = 0; count < 10; count++) acknowledged.add((await chat.addMessage({ text: "Room again." })).id);
}
assert.deepEqual(await stored(), acknowledged);
await engine.close();

fill();
await assert.rejects(compactDataDir({ dataDir }), refused);
rmSync(ballast);
assert.deepEqual(readdirSync(disk), ["data"]);

execFileSync("mount", ["--bind", dataDir, dataDir]);
execFileSync("mount", ["-o", "remount,bind,ro", dataDir]);
await assert.rejects(openEngine({ dataDir }), { code: "storage_failed", message: /read-only/ });
execFileSync("mount", ["-o", "remount,bind,rw", dataDir]);

const reopened = await openEngine({ dataDir });
const { problems, events } = await reopened.operations.verify();
assert.deepEqual({ problems, events }, { problems: [], events: chats.length + acknowledged.size });
await reopened.close();
console.log(JSON.stringify({ acknowledged: acknowledged.size, refusals }));
