import { placeholder } from "./placeholders.js";
import { type Plan, sparse, uses } from "./plan.js";
import { plainWord, word } from "./words.js";

const INSERTS = ["$1", "$1", "$2", "$0", "{{match}}", "{{MATCH}}", "$<w>", "$<no>", "$&", "$$", "$9", "$01", "\n", "*"];

export function regexScripts(plan: Plan, label: string) {
  return uses(plan, "regex", 65) ? plan.dice.list(1, 2, (index) => script(plan, `${label}${index}`)) : [];
}

function script(plan: Plan, label: string) {
  const { dice } = plan;
  const markdownOnly = dice.chance(15);
  // A display script runs whenever a message is painted, so it must write no variables.
  const author = markdownOnly ? { ...plan, writers: [], features: new Set<never>() } : plan;
  const trimString = () => dice.pick([plainWord(plan), "e", " ", "{{char}}", ""]);
  return {
    id: label,
    scriptName: label,
    findRegex: pattern(plan),
    replaceString: dice.chance(12) ? "" : replacement(author, label),
    placement: dice.subset(70, [1, 2, 3, 5, 6]),
    // Never missing: without it SillyTavern throws on the first group that it inserts.
    trimStrings: dice.chance(30) ? dice.list(1, 2, trimString) : [],
    ...sparse(plan, 20, {
      disabled: dice.chance(7),
      markdownOnly,
      promptOnly: dice.chance(70),
      runOnEdit: dice.chance(50),
      substituteRegex: dice.pick([0, 0, 1, 2]),
      minDepth: dice.chance(30) ? dice.int(-2, 3) : null,
      maxDepth: dice.chance(30) ? dice.int(-1, 3) : null,
    }),
  };
}

function pattern(plan: Plan): string {
  const { dice } = plan;
  const [one, other] = [plainWord(plan), plainWord(plan)];
  const source = dice.pick([
    one,
    word(plan),
    `(${one})|(${other})`,
    `(?<w>${one}|${other})(s)?`,
    `\\b(${one})\\W+(\\w+)`,
    `(?<=${one} )(\\S+)`,
    "^(\\w+)(.*)$",
    "^([\\s\\S]*)$",
    "(\\w+)\\s*$",
    "^",
    "\\s{2,}",
    "({{user}}|{{char}})",
    `{{getvar::a}}(${one})`,
    "\\{\\{(\\w+)\\}\\}",
    "(\\p{Script=Han}+)",
    `(${one}`,
  ]);
  if (dice.chance(15)) return source;
  return `/${source}/${dice.pick(["g", "g", "g", "gi", "", "i", "gm", "s", "gu", "y", "gg", "x"])}`;
}

function replacement(plan: Plan, label: string): string {
  const { dice } = plan;
  const part = () => (dice.chance(30) ? placeholder(plan, "regex") : dice.pick([...INSERTS, word(plan)]));
  const parts = dice.list(1, 2, part).join(dice.pick([" ", ""]));
  return dice.chance(70) ? `[${label} ${parts}]` : parts;
}
