import { stat } from "node:fs/promises";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { abridge, restore, type Start } from "../../src/events/abridged-start.js";
import { chatWithPrompt, reply, temporaryDir, testEngine } from "../support/engine.js";

const stored = <T>(value: T): T => JSON.parse(JSON.stringify(value));
const writes = fc.option(
  fc.array(
    fc.record(
      {
        key: fc.constantFrom("a", "b"),
        item: fc.constant("main"),
        value: fc.constantFrom(1, "1", null, [1], { a: 1 }),
        base: fc.constantFrom(1, 2),
        patches: fc.constantFrom([], [{ op: "remove", path: [0] }]),
      },
      { requiredKeys: ["key"] },
    ),
  ),
  { nil: undefined },
);
const lore = fc.array(fc.constantFrom("a.1", "a.2", "a.01", "a.-0", "a.1.5", "b.1", "a.", "7", "", ".3", "a.1e3"));
const starts = fc.record({
  reads: fc.constantFrom({}, { a: 1 }, { a: 2 }),
  writes,
  globalWrites: writes,
  build: fc.record({ lore }),
}) as fc.Arbitrary<unknown> as fc.Arbitrary<Start>;

test("a start comes back as it was, against any base", () => {
  const property = fc.property(starts, starts, fc.boolean(), (start, other, alike) => {
    const base = stored(alike ? { ...start, writes: start.writes?.toSpliced(1, 1, { key: "c" }) } : other);
    expect(restore(stored(abridge(start, base)), base)).toStrictEqual(stored(start));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a preset that sets 500 variables every turn does not store them every turn", async () => {
  const dataDir = await temporaryDir();
  const variables = Array.from({ length: 500 }, (_, index) => `{{setvar::option${index}::the value of ${index}}}`);
  const chat = await chatWithPrompt(`${variables.join("")}{{incvar::turn}}`, { view: await testEngine({ dataDir }) });
  const bytes = async () => (await stat(join(dataDir, "log.mdb"))).size;
  const first = await reply(chat);
  const before = await bytes();
  for (let turn = 0; turn < 60; turn++) await reply(chat);
  expect((await bytes()) - before).toBeLessThan(6 * variables.join("").length);
  await chat.deleteMessage(first.message?.id ?? "");
  expect(await chat.store.all()).toMatchObject({ option499: "the value of 499", turn: 61 });
});
