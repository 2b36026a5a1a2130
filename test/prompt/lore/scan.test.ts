import { describe, expect, test } from "vitest";
import { activeLore, build, contents, type Sketch } from "../scene.js";

const entries = (...list: object[]) => list.map((entry) => ({ content: "text", ...entry }));
const keyed = (...keys: string[]) => entries(...keys.map((key) => ({ key: [key] })));

describe("keys", () => {
  test("only the last messages are scanned, with their names", async () => {
    const sketch = { lore: keyed("old", "new", "Mira"), chat: ["old", "x", "new"] };
    expect(await activeLore(sketch)).toEqual([1, 2]);
    expect(await activeLore({ ...sketch, settings: { lore: { scanDepth: 3, includeNames: false } } })).toEqual([0, 1]);
  });

  test("a key may be a regex or hold a placeholder", async () => {
    expect(await activeLore({ lore: keyed("/gu+ll/", "/GULL/", "{{user}}", "GULL"), chat: ["gull"] })).toEqual([
      0, 2, 3,
    ]);
  });

  test.each([
    ["gull", [1, 2]],
    ["gull reef", [0, 1]],
    ["gull reef bell", [0, 3]],
  ])("secondary keys on %j: any, not all, none, all", async (said, expected) => {
    const lore = entries(
      ...[0, 1, 2, 3].map((selectiveLogic) => ({
        key: ["gull"],
        keysecondary: ["reef", "bell"],
        selective: true,
        selectiveLogic,
      })),
    );
    expect(await activeLore({ lore, chat: [said] })).toEqual(expected);
  });
});

describe("recursion", () => {
  const chain = (first: object = {}, second: object = {}): Sketch => ({
    lore: [
      { key: ["gull"], content: "reef", ...first },
      { key: ["reef"], content: "bell", ...second },
      { key: ["bell"], content: "end" },
    ],
    chat: ["gull"],
  });

  test.each<[string, Sketch, number[]]>([
    ["follows a chain", chain(), [0, 1, 2]],
    ["stops after an entry that prevents it", chain({}, { preventRecursion: true }), [0, 1]],
    ["skips an entry that excludes it", chain({}, { excludeRecursion: true }), [0]],
    ["is all that a delayed entry sees", chain({ delayUntilRecursion: true }), []],
    ["can be off", { ...chain(), settings: { lore: { recursive: false } } }, [0]],
    ["can be limited", { ...chain(), settings: { lore: { maxRecursionSteps: 2 } } }, [0, 1]],
  ])("%s", async (_, sketch, expected) => {
    expect(await activeLore(sketch)).toEqual(expected);
  });
});

test("the scan goes deeper until enough entries are active", async () => {
  const sketch = { lore: keyed("a", "b"), chat: ["a", "b", "x", "y"] };
  expect(await activeLore({ ...sketch, settings: { lore: { minActivations: 1 } } })).toEqual([1]);
});

test("past the budget, only entries that ignore it come in", async () => {
  const lore = [{}, { content: "word ".repeat(30) }, {}, { ignoreBudget: true }].map((entry) => ({
    constant: true,
    content: "text",
    ...entry,
  }));
  expect(await activeLore({ lore, settings: { lore: { budgetCap: 20 } } })).toEqual([0, 3]);
});

test("entries stand in ascending order, and ties in reverse", async () => {
  const lore = [5, 1, 5].map((order, uid) => ({ constant: true, order, content: `e${uid}` }));
  const outlet = { constant: true, position: 7, outletName: "deck", content: "out" };
  expect(await contents({ main: "{{outlet::deck}}", lore: [...lore, outlet] })).toEqual(["out", "e1\ne2\ne0"]);
});

test("an entry sticks, then cools down, then matches again", async () => {
  const lore = entries({ key: ["gull"], sticky: 2, cooldown: 2 });
  const sketch: Sketch = { lore, chat: [], settings: { lore: { scanDepth: 1 } } };
  const active: boolean[] = [];
  for (const said of ["gull", "x", "gull", "gull", "gull"]) {
    sketch.chat?.push(said);
    const { record, timers } = await build(sketch);
    sketch.timers = timers;
    active.push(record.lore.length > 0);
  }
  expect(active).toEqual([true, true, false, false, true]);
});

describe("chance", () => {
  /** In how many of 400 seeds entry 0 is active. */
  async function wins(lore: object[]): Promise<number> {
    let count = 0;
    for (let seed = 0; seed < 400; seed++) count += Number((await activeLore({ lore, seed })).includes(0));
    return count;
  }
  const rolled = entries({ constant: true, useProbability: true, probability: 25 });
  const weighted = entries(...[300, 100].map((groupWeight) => ({ constant: true, group: "g", groupWeight })));

  test("probability is the share of seeds", async () => {
    expect(Math.abs((await wins(rolled)) - 100)).toBeLessThan(30);
  });

  test("a group's weights are the shares of seeds", async () => {
    expect(Math.abs((await wins(weighted)) - 300)).toBeLessThan(30);
  });

  test("a seed always draws the same single winner", async () => {
    for (let seed = 0; seed < 20; seed++) {
      const active = await activeLore({ lore: weighted, seed });
      expect([active.length, await activeLore({ lore: weighted, seed })]).toEqual([1, active]);
    }
  });

  test("scoring prefers the entry with more matching keys", async () => {
    const lore = entries(...[["a"], ["a", "b"]].map((key) => ({ key, group: "g", useGroupScoring: true })));
    expect(await activeLore({ lore, chat: ["a b"] })).toEqual([1]);
  });
});
