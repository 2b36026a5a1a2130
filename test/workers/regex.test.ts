import fc from "fast-check";
import { expect, test } from "vitest";
import type { RegexStep } from "../../src/domain/script-runner.js";
import { ownSandbox, sharedSandbox, testsOf } from "./tasks.js";

const runner = sharedSandbox({ limits: { phaseMs: 100 } }).forOwner("author");
const runaway = "(x+)+y";
const xs = "x".repeat(40);

function step(source: string, flags: string, replacement: RegexStep["replacement"], trim: string[] = []): RegexStep {
  return { item: source, source, flags, replacement, trim };
}

test("one trip tests, rewrites and searches", async () => {
  const steps = [
    step("(?<who>\\w+) (hits)(!)?", "", [{ group: "who" }, "$1", { group: 3 }], ["m"]),
    step("o", "g", ["0"]),
  ];
  const outcome = await runner.runRegexes({
    ...testsOf("dragon", "^d", "^r"),
    rewrites: [{ text: "Tom hits Bob", steps }],
    searches: [{ text: "a1 b", pattern: step("(?<letter>[a-z])(\\d)?", "g", []) }],
  });
  expect(outcome).toEqual({
    tests: [[true, false]],
    rewrites: ["T0$1 B0b"],
    searches: [
      [
        { index: 0, groups: ["a1", "a", "1"], named: { letter: "a" } },
        { index: 3, groups: ["b", "b", ""], named: { letter: "b" } },
      ],
    ],
    failures: [],
  });
});

test("a cached pattern acts as a new one does in String.replace and RegExp.test", async () => {
  const sources = fc.constantFrom("a", "a*", "(a)|b", "", "\\b", "^.", "(?<=a)(.)", "😀|$");
  const flags = fc.subarray([..."gimsuy"]).map((letters) => letters.join(""));
  const texts = fc.string({ unit: fc.constantFrom("a", "A", "b", "\n", "😀") });
  const property = fc.asyncProperty(sources, flags, texts, async (source, flags, text) => {
    const pattern = step(source, flags, ["<", { group: 0 }, ">"]);
    const outcome = await runner.runRegexes({
      tests: [{ text, patterns: [pattern, pattern] }],
      rewrites: [{ text, steps: [pattern] }],
    });
    const matches = new RegExp(source, flags).test(text);
    expect(outcome.tests).toEqual([[matches, matches]]);
    expect(outcome.rewrites).toEqual([text.replace(new RegExp(source, flags), "<$&>")]);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test("an invalid pattern is reported once for each item that uses it", async () => {
  const patterns = ["a", "a", "b"].map((item) => ({ item, source: "(", flags: "" }));
  const { tests, failures } = await runner.runRegexes({ tests: [{ text: "(", patterns }] });
  expect(tests).toEqual([[false, false, false]]);
  expect(failures).toMatchObject(["a", "b"].map((item) => ({ item, code: "regex_invalid" })));
});

test("a pattern that times out matches nothing in the whole task, and the others still work", async () => {
  const steps = [step("a", "", ["b"]), step(runaway, "", ["gone"]), step("b", "", ["c"])];
  const outcome = await runner.runRegexes({
    ...testsOf("xy", runaway, "y"),
    rewrites: [
      { text: "a xy", steps },
      { text: `a ${xs}`, steps },
    ],
  });
  expect(outcome).toMatchObject({ tests: [[false, true]], rewrites: ["c xy", `c ${xs}`] });
  expect(outcome.failures).toMatchObject([{ code: "regex_timeout", item: runaway }]);
});

test("a pattern is not refused for its looks, nor for another text's sake", async () => {
  await runner.runRegexes(testsOf(xs, runaway));
  expect(await runner.runRegexes(testsOf("xxy", runaway))).toMatchObject({ tests: [[true]], failures: [] });
});

test("a timeout is remembered for that owner and text", async () => {
  const sandbox = ownSandbox({ limits: { phaseMs: 50 } });
  const many = Array.from({ length: 40 }, (_, n) => `(x+)+y{1,${n + 1}}`);
  const timeouts = async (owner: string) => {
    const { failures } = await sandbox.forOwner(owner).runRegexes(testsOf(xs, ...many));
    return failures.filter(({ message }) => message.includes("time limit")).length;
  };
  // Only the first patterns of a batch get the full time, so the count grows only when known ones are skipped.
  const counts = [await timeouts("a"), await timeouts("a"), await timeouts("a"), await timeouts("b")];
  expect(counts.map((count) => count > 5)).toEqual([false, false, true, false]);
});

test.each([
  ["rewrite", { rewrites: [{ text: "a".repeat(5000), steps: [step("a", "g", ["b".repeat(5000)])] }] }],
  ["search", { searches: [{ text: "a".repeat(5000), pattern: step("(?=(.*))", "g", []) }] }],
])("a %s whose result explodes is refused", async (_, task) => {
  expect((await runner.runRegexes(task)).failures).toMatchObject([{ code: "regex_output" }]);
});

test("a text larger than the output limit can still be rewritten", async () => {
  const text = "word ".repeat(300_000);
  const { rewrites } = await runner.runRegexes({
    rewrites: [{ text, steps: [step("^.*$", "", [{ group: 0 }, "!"])] }],
  });
  expect(rewrites[0] === `${text}!`).toBe(true);
});
