import { existsSync } from "node:fs";
import { mkdtemp, readdir, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { createTwoFilesPatch } from "diff";
import { messageOf } from "../../src/domain/errors.js";
import { type OwnerView, openEngine } from "../../src/index.js";
import { type CaseResult, runCase } from "./run-case.js";

const isCase = (dir: string) => existsSync(join(dir, "case.json"));

async function casesIn(dir: string): Promise<string[]> {
  return isCase(dir)
    ? [dir]
    : (await readdir(dir))
        .sort()
        .map((name) => join(dir, name))
        .filter(isCase);
}

/** One line for each line of text, quoted so that white space shows. */
function outline({ messages, activatedLore, variables, globalVariables }: CaseResult): string {
  const values = (label: string, store: object) =>
    Object.entries(store)
      .map(([key, value]) => `${label} ${key} = ${JSON.stringify(value)}`)
      .sort();
  return [
    ...messages.flatMap(({ role, name, content }) => [
      `[${role}${name === undefined ? "" : ` ${name}`}]`,
      ...content.split("\n").map((line) => `  ${JSON.stringify(line)}`),
    ]),
    ...activatedLore.map((entry) => `lore ${entry}`),
    ...values("variable", variables),
    ...values("global", globalVariables),
    "",
  ].join("\n");
}

async function difference(view: OwnerView, dir: string): Promise<string | undefined> {
  try {
    const expected = JSON.parse(await readFile(join(dir, "expected.json"), "utf8")) as CaseResult;
    const actual = JSON.parse(JSON.stringify(await runCase(view, dir))) as CaseResult;
    if (isDeepStrictEqual(actual, expected)) return undefined;
    const patch = createTwoFilesPatch("SillyTavern", "lorelog", outline(expected), outline(actual), "", "", {
      context: 2,
    });
    return patch.slice(patch.indexOf("---"));
  } catch (error) {
    return `${messageOf(error)}\n`;
  }
}

const found = (await Promise.all(process.argv.slice(2).map(casesIn))).flat();
const cases = found.filter((dir) => existsSync(join(dir, "expected.json")));
if (cases.length === 0) {
  console.error("No cases found. Usage: npm run conformance -- <folder of cases, or case folders>");
  process.exit(2);
}

const dataDir = await mkdtemp(join(tmpdir(), "lorelog-conformance-"));
const engine = await openEngine({ dataDir });
let failed = 0;
for (const [index, dir] of cases.entries()) {
  const report = await difference(engine.as(`case-${index}`), dir);
  if (report === undefined) continue;
  failed++;
  console.log(`FAIL ${basename(dir)}\n${report}`);
}
await engine.close();
await rm(dataDir, { recursive: true });
const unrecorded = found.filter((dir) => !cases.includes(dir)).map((dir) => basename(dir));
if (unrecorded.length > 0)
  console.log(`${unrecorded.length} left out, having no expected.json: ${unrecorded.join(", ")}`);
console.log(`${cases.length - failed} passed, ${failed} failed`);
process.exitCode = failed > 0 ? 1 : 0;
