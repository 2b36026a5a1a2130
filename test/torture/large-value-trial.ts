import assert from "node:assert/strict";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import { openEngine } from "../../src/index.js";
import { inTemporaryDir } from "./child-process.js";

const fields = 500;

/** What the turns so far have made of a value of 50 KB. */
function worldAt(turn: number): Record<string, { note: string; turn: number }> {
  const lastChange = (field: number) => (turn < field ? 0 : turn - ((turn - field) % fields));
  return Object.fromEntries(
    Array.from({ length: fields }, (_, field) => [`room${field}`, { note: "n".repeat(72), turn: lastChange(field) }]),
  );
}

/** In each turn a macro changes one field of a large value. The log must grow by the turn, not by the value. */
export function largeValueTrial(turns: number) {
  return inTemporaryDir(async (dataDir) => {
    const content = `<% const world = TAI.store.chat.get("world"), turn = TAI.store.chat.get("turn") + 1;
      world["room" + turn % ${fields}].turn = turn;
      TAI.store.chat.set("world", world);
      TAI.store.chat.set("turn", turn); %>`;
    const prompts = [{ identifier: "main", system_prompt: true, role: "system", content }];
    const order = [{ identifier: "main", enabled: true }];
    const writer = await openEngine({ dataDir, sandbox: { limits: { phaseMs: 5000 } } });
    const preset = await writer.presets.import(
      JSON.stringify({ prompts, prompt_order: [{ character_id: 100001, order }] }),
    );
    const chat = await writer.chats.create({ preset: preset.id });
    await chat.store.set("world", worldAt(0));
    await chat.store.set("turn", 0);
    const versions = [0];
    for (let turn = 1; turn <= turns; turn++) {
      await (await chat.beginGeneration()).complete({ text: `Turn ${turn}.` });
      versions.push((await chat.info()).version);
    }
    await writer.close();

    const reader = await openEngine({ dataDir });
    try {
      for (const turn of [37, turns]) {
        const { store } = await (await reader.chats.get(chat.id)).at({ version: versions[turn], last: 1 });
        assert.deepEqual(store, { world: worldAt(turn), turn });
      }
    } finally {
      await reader.close();
    }
    const valueBytes = JSON.stringify(worldAt(0)).length;
    const logBytes = (await stat(join(dataDir, "log.mdb"))).size;
    assert.ok(logBytes < (turns * valueBytes) / 10, `The log takes ${logBytes} bytes.`);
    return { turns, valueBytes, logBytes };
  });
}
