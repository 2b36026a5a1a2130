import { type Place, type Plan, uses, vary } from "./plan.js";
import { plainWord, word } from "./words.js";

const split = (list: string) => list.split(" ");

export const VARIABLE_NAMES = split("a a b n n list my-key");
export const VARIABLE_VALUES = [...split('1 2 0 -3 007 1.50 1e2 0x1f false OFF true ["x"] {"k":1} reef'), ""];
const NAMES = split("user char user char group charIfNotGroup groupNotMuted notChar");
const OLD_NAMES = split("<USER> <BOT> <CHAR> <user> <Bot> <GROUP> <CHARIFNOTGROUP>");
const SPACING = split("newline newline::2 space space::3 space::0 noop trim trim");
const FACTS = split(
  "model maxContext maxResponse maxPrompt maxContextTokens maxResponseTokens maxPromptTokens lastMessageId " +
    "allChatRange currentSwipeId lastSwipeId charVersion version char_version",
);
const ECHOES = split(
  "description charDescription personality charPersonality scenario charScenario persona charPrompt " +
    "charInstruction charDepthPrompt creatorNotes charCreatorNotes mesExamples mesExamplesRaw greeting greeting::1 " +
    "greeting::9 charFirstMessage lastMessage lastMessage lastUserMessage lastUserMessage lastCharMessage " +
    "lastCharMessage authorsNote charAuthorsNote defaultAuthorsNote",
);
const MALFORMED = [
  ...split("{{}} {{1st}} {{灯}} {{ }} {{{char}}} {{{{user}}}} {{char} {user}} {{else}} {{/if}} {{original}} {{.}}"),
  ...split("{{char::x}} {{getvar}} {{setvar::a}} {{newline::x}} {{space::-1}} {{reverse}} {{if}} {{user.name}}"),
  ...split("\\{\\{char\\}\\} \\{{user}} {\\{user}} {{roll::x}} {{/char}} {{!user}} {{#char}} {{user|x}} {{.a.b}} ::"),
  "{{if .a}}",
];

interface Site {
  plan: Plan;
  place: Place;
  /** How many more levels may nest. */
  room: number;
}

export function placeholder(plan: Plan, place: Place): string {
  return anyKind({ plan, place, room: 2 });
}

function anyKind(site: Site): string {
  const { plan, place } = site;
  if (plan.writers.includes(place) && plan.dice.chance(45)) return write(site);
  if (uses(plan, "variables", 30)) return read(site);
  if (uses(plan, "malformed", 25)) return malformed(site);
  if (uses(plan, "echoes", 25)) return echo(site);
  if (!uses(plan, "placeholders")) return call(site, plan.dice.pick(["user", "char"]));
  return plan.dice.pick(site.room > 0 ? [simple, simple, transform, condition, block] : [simple])(site);
}

function argument(site: Site): string {
  const { plan, room } = site;
  if (room > 0 && plan.dice.chance(35)) return anyKind({ ...site, room: room - 1 });
  return plan.dice.chance(50) ? plan.dice.pick(VARIABLE_VALUES) : word(plan);
}

/** One placeholder, in any of the spellings that mean the same. */
function call({ plan }: Site, name: string, ...args: string[]): string {
  const spelled = vary(plan, "placeholders", 10, name, [name.toUpperCase(), name.toLowerCase()]);
  const space = vary(plan, "placeholders", 12, "", [" ", " ", "\n"]);
  const separator = args.length === 1 ? vary(plan, "placeholders", 25, "::", [":", " "]) : `${space}::${space}`;
  return `{{${space}${[spelled, ...args].join(separator)}${space}}}`;
}

function simple(site: Site): string {
  const { dice } = site.plan;
  // While a chat opens, these two still hold what the previous chat left.
  const facts = site.place === "preset" ? [...FACTS, "input", "lastGenerationType", "lastGenerationType"] : FACTS;
  return dice.chance(15) ? dice.pick(OLD_NAMES) : call(site, dice.pick(dice.pick([NAMES, SPACING, facts])));
}

function echo(site: Site): string {
  const { plan, place } = site;
  const outletIsFresh = place === "preset" || !plan.features.has("turns");
  if (outletIsFresh && uses(plan, "lore", 25)) return call(site, "outlet", plan.dice.pick(["deck", "hold"]));
  return call(site, plan.dice.pick(ECHOES));
}

function transform(site: Site): string {
  const { dice } = site.plan;
  const only = plainWord(site.plan);
  const draw = dice.pick(["random", "pick"]);
  return dice.either(
    () => call(site, "reverse", argument(site)),
    () => call(site, dice.pick(["banned", "comment"]), argument(site)),
    () => `{{// ${argument(site)}}}`,
    () => call(site, draw, ...dice.pick([[only], [only, only], [`${only}, ${only}`], [`${only}\\,x`]])),
    () => call(site, "roll", dice.pick(["1", "1d1", "3d1+2", "2d1-5", "d1"])),
  );
}

function body(site: Site): string {
  const [first, second] = [argument(site), argument(site)];
  return site.plan.dice.pick([first, first, ` ${first} `, `\n  ${first}\n    ${second}\n`, `\n\t${first}\n${second}`]);
}

function condition(site: Site): string {
  const { dice } = site.plan;
  const subject = dice.either(
    () => shorthandName(site),
    () => dice.pick(["char", "noop", "personality", "persona", "0", "off", "False"]),
    () => argument(site),
    () => read(site),
  );
  const test = `${dice.pick(["", "", "", "!", "! "])}${subject}`;
  if (dice.chance(20)) return call(site, "if", test, argument(site));
  const otherwise = dice.chance(60) ? `{{else}}${body(site)}` : "";
  return `{{${dice.pick(["if ", "if ", "#if ", "if::"])}${test}}}${body(site)}${otherwise}{{/if}}`;
}

function block(site: Site): string {
  const { dice } = site.plan;
  const name = dice.pick(["reverse", "trim", "//", "comment"]);
  return `{{${name !== "//" && dice.chance(25) ? "#" : ""}${name}}}${body(site)}{{/${name}}}`;
}

function malformed(site: Site): string {
  const { dice } = site.plan;
  if (dice.chance(65)) return dice.pick(MALFORMED);
  const inner = argument(site);
  return dice.pick([
    `{{nosuch::${inner}}}`,
    `{{nosuch}}${inner}{{/nosuch}}`,
    `{{char}}${inner}{{/char}}`,
    `{{reverse::${inner}`,
    `{{reverse::${inner}::b}}`,
    `{{if 1}}{{reverse}}${inner}{{/if}}{{/reverse}}`,
    `{{if 0}}a{{else}}${inner}{{else}}c{{/if}}`,
  ]);
}

function shorthandName({ plan: { dice } }: Site): string {
  return `${dice.pick([".", ".", "$"])}${dice.pick(VARIABLE_NAMES)}`;
}

function shorthand(site: Site, operators: string): string {
  const space = site.plan.dice.pick(["", " "]);
  return `{{${[shorthandName(site), site.plan.dice.pick(split(operators)), argument(site)].join(space)}}}`;
}

/** Calls one of the `names`, or its global twin, on some variable. */
function variableCall(site: Site, names: string, ...args: string[]): string {
  const { dice } = site.plan;
  const name = dice.pick(split(names)).replace("var", dice.pick(["var", "var", "globalvar"]));
  return call(site, name, dice.pick(VARIABLE_NAMES), ...args);
}

function read(site: Site): string {
  const { dice } = site.plan;
  return dice.either(
    () => variableCall(site, "getvar"),
    () => variableCall(site, "getvar getvar hasvar varexists"),
    () => variableCall(site, "getvarkey getvarindex", dice.pick(["0", "1", "k"])),
    () => `{{${shorthandName(site)}}}`,
    () => shorthand(site, "|| ?? == != < <= > >="),
  );
}

function write(site: Site): string {
  const { dice } = site.plan;
  const blockName = dice.pick(["setvar", "addvar", "setglobalvar"]);
  return dice.either(
    () => variableCall(site, "setvar addvar", argument(site)),
    () => variableCall(site, "setvar addvar", argument(site)),
    () => variableCall(site, "incvar incvar incvar decvar deletevar flushvar"),
    () => variableCall(site, "setvarkey setvarindex", dice.pick(["0", "2", "k"]), argument(site)),
    () => `{{${shorthandName(site)}${dice.pick(["++", "++", "--"])}}}`,
    () => shorthand(site, "= = += -= ||= ??="),
    () => `{{${dice.pick(["", "#"])}${blockName}::${dice.pick(VARIABLE_NAMES)}}}${body(site)}{{/${blockName}}}`,
  );
}
