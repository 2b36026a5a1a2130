import { readFileSync } from "node:fs";
import { Command } from "commander";
import { expect, test } from "vitest";
import { addCommands } from "../../src/cli/program.js";
import { commandTree } from "../api/areas.js";
import { lorelog } from "../support/cli.js";

const tree = () => commandTree(addCommands(new Command("lorelog").exitOverride()));
const commands = tree().slice(1);

function exampleOf(command: Command): string | undefined {
  let help = "";
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  return /^Example:\n {2}(.+)$/m.exec(help)?.[1];
}

/** The command that a line reaches, if its arguments and flags are right. Nothing is carried out. */
function reachedBy(line: string): string | undefined {
  const all = tree();
  const reached: string[] = [];
  for (const [path, command] of all) command.action(() => void reached.push(path));
  const words = [...line.matchAll(/"([^"]*)"|\S+/g)].map(([word, quoted]) => quoted ?? word);
  all[0]?.[1].parse(words.slice(1), { from: "user" });
  return reached[0];
}

test("every command's help has an example that the command accepts", () => {
  const lacking = commands.filter(([path, command]) => {
    const example = exampleOf(command);
    return !(example && reachedBy(example)?.startsWith(path));
  });
  expect(lacking.map(([path]) => path)).toEqual([]);
});

test("descriptions of commands and flags begin in lower case, and have no full stop", () => {
  const descriptions = commands.flatMap(([path, command]) => [
    [path, command.description()],
    ...command.options.map(({ flags, description }) => [`${path} ${flags}`, description]),
  ]);
  expect(descriptions.filter(([, text = ""]) => /^$|^[A-Z][a-z]* |\.( |$)/.test(text))).toEqual([]);
});

test("the first page of help puts every command under a heading, and has an example", async () => {
  const { stdout } = await lorelog("unused", ["--help"]);
  expect(stdout.match(/^\S.*:$/gm)?.length).toBeGreaterThan(6);
  expect(stdout).not.toMatch(/^Commands:/m);
  expect(reachedBy(/^Example:\n {2}(.+)$/m.exec(stdout)?.[1] ?? "")).toBe("lorelog chat");
});

test("--version gives the package's", async () => {
  const { version } = JSON.parse(readFileSync("package.json", "utf8"));
  expect(await lorelog("unused", ["--version"])).toEqual({ code: 0, stdout: `${version}\n`, stderr: "" });
});

test.each([
  [["explain"], "missing required argument 'chat' (--help has an example)"],
  [["chats", "lst"], "unknown command 'lst' (Did you mean list?) (--help has an example)"],
  [["--config", "absent.json", "chats", "list"], "Could not read absent.json"],
])("%j fails with one line that leads on", async (args, text) => {
  const { code, stderr } = await lorelog("unused", args);
  expect([code, stderr.trimEnd().split("\n")]).toEqual([1, [expect.stringContaining(text)]]);
});
