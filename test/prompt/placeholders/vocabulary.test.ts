import { describe, expect, test } from "vitest";
import { expand, type Sketch } from "../scene.js";

test.each([
  ["{{USER}} <BOT> {{ char }} {{{char}}}", "Tom Mira Mira {Mira}"],
  ["\\{\\{user\\}\\}", "{{user}}"],
  ["{{nosuch::{{user}}}} {{}} {{char::x}} {{user", "{{nosuch::Tom}} {{}} {{char::x}} {{user"],
  ["a\n\n{{trim}}\n b{{// {{setvar::x::1}}}}{{getvar::x}}", "a b1"],
  ["{{reverse:: a{{newline}}🌊 }}{{space::2}}", "🌊\na  "],
  ["{{if 0}}{{.n++}}{{else}}\n  a\n    b\n{{/if}}{{hasvar::n}}", "a\n  bfalse"],
  ["{{#if !noop}} a {{/if}}", " a "],
  ["{{setvar::n::007}}{{getvar::n}} {{incvar::n}} {{addvar::n::x}}{{.n}}", "7 8 8x"],
  ["{{setvar::l::[1]}}{{addvar::l::a}}{{.l}} {{getvarkey::l::1}}", '[1,"a"] a'],
  ["{{.a ??= 2}} {{.a += 3}}{{.a > 4}} {{$a || none}}", "2 true none"],
  ["{{lastMessage}} {{lastUserMessage}} {{lastMessageId}} {{description}}", "two one 1 Mira is tall"],
])("%j gives %j", async (text, expected) => {
  expect(await expand(text, { chat: ["one", "two"], card: { description: " {{char}} is tall " } })).toBe(expected);
});

describe("the clock", () => {
  const now = Date.UTC(2024, 1, 29, 23, 5);
  const all = "{{time}}|{{date}}|{{weekday}}|{{isotime}}|{{isodate}}|{{datetimeformat DD.MM.YY}}|{{time::UTC-2}}";

  test.each([
    ["UTC", "11:05 PM|February 29, 2024|Thursday|23:05|2024-02-29|29.02.24|9:05 PM"],
    ["Asia/Kolkata", "4:35 AM|March 1, 2024|Friday|04:35|2024-03-01|01.03.24|9:05 PM"],
  ])("is the recorded one, in %s", async (timeZone, expected) => {
    expect(await expand(all, { now, settings: { timeZone } })).toBe(expected);
  });

  test("follows summer time", async () => {
    expect(await expand("{{isotime}}", { now: Date.UTC(2024, 6, 1, 12), settings: { timeZone: "Europe/Paris" } })).toBe(
      "14:00",
    );
  });

  test("idle time runs from the user's message before the one just sent", async () => {
    const chat = [{ text: "one", sentAt: now - 3 * 3_600_000 }, "two", { text: "three", sentAt: now }];
    expect([await expand("{{idleDuration}}", { now, chat }), await expand("{{idleDuration}}", { now })]).toEqual([
      "3 hours",
      "just now",
    ]);
  });

  test("two dates have a difference", async () => {
    expect(await expand("{{timeDiff::2024-01-03::2024-01-01}}")).toBe("in 2 days");
  });
});

describe("chance", () => {
  async function outcomes(text: string, sketchOf: (n: number) => Sketch = (seed) => ({ seed })): Promise<string[]> {
    const seen = new Set<string>();
    for (let n = 0; n < 60; n++) seen.add(await expand(text, sketchOf(n)));
    return [...seen].sort();
  }

  test.each([
    ["{{random::a::b::c}}", ["a", "b", "c"]],
    ["{{random:a\\,b, c}}", ["a,b", "c"]],
    ["{{roll::2d2+1}}", ["3", "4", "5"]],
    ["{{roll 3}}", ["1", "2", "3"]],
    ["{{roll::nonsense}}", [""]],
    ["{{rand:2}}", ["0", "1", "2"]],
  ])("over many seeds, %s gives %j", async (text, expected) => {
    expect(await outcomes(text)).toEqual(expected);
  });

  test("one seed gives one result, whatever the clock", async () => {
    expect(await outcomes("{{roll::1000000}} {{random::a::b}}", (now) => ({ seed: 7, now }))).toHaveLength(1);
  });

  test("pick stays for a chat, and differs between chats and places", async () => {
    expect(await outcomes("{{pick::a::b}}")).toHaveLength(1);
    expect(await outcomes("{{pick::a::b}}{{pick::a::b}}", (chatSeed) => ({ chatSeed }))).toEqual([
      "aa",
      "ab",
      "ba",
      "bb",
    ]);
  });
});
