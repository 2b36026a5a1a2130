import { expect, test } from "vitest";
import type { MessageRecord } from "../../src/domain/message.js";
import { personaIdOf, readAnyFile, readChat, writeChat } from "../../src/formats/index.js";
import { exported, jsonl, namesIn, parseLines, refusal } from "./files.js";

const header = { user_name: "Tom", character_name: "Mira", chat_metadata: {} };
const hello = {
  name: "Mira",
  is_user: false,
  is_system: false,
  send_date: "2024-03-01T21:05:00.000Z",
  mes: "Hello.",
  extra: {},
};
const swiped = {
  ...hello,
  mes: "Second.",
  extra: { model: "b", reasoning: "Think twice." },
  swipe_id: 1,
  swipes: ["First.", "Stale."],
  swipe_info: [{ extra: { model: "a", reasoning: "Think." } }, { extra: { model: "b" } }],
};
const messageOf = (fields: object) => readChat(jsonl(header, { ...hello, ...fields })).value.messages[0];

function edited(line: object, edit: (message: MessageRecord) => Partial<MessageRecord>) {
  const { value } = readChat(jsonl(header, line));
  const messages = value.messages.map((message) => ({ ...message, ...edit(message) }));
  return parseLines(writeChat({ ...value, messages }))[1];
}

test("an ordinary message needs nothing foreign", () => {
  const sentAt = Date.UTC(2024, 2, 1, 21, 5);
  expect(messageOf({})).toEqual({ id: "0", role: "assistant", name: "Mira", sentAt, swipes: ["Hello."] });
});

test("a message that lists its only swipe does not store the text twice", () => {
  expect(JSON.stringify(messageOf({ swipe_id: 0, swipes: ["Hello."] })?.foreign)).not.toContain("Hello");
});

test.each([
  [{ is_user: true }, { role: "user" }],
  [{ is_user: "false" }, { role: "assistant" }],
  [{ extra: { type: "narrator" } }, { role: "system" }],
  [{ is_system: true }, { hidden: true }],
  [{ force_avatar: "finn.png" }, { ownAvatar: true }],
  [
    { swipes: ["Other."], swipe_id: 1 },
    { swipes: ["Other.", "Hello."], swipeIndex: 1 },
  ],
  [{ swipes: ["Other.", "Hello."] }, { swipes: ["Other.", "Hello."], swipeIndex: 1 }],
])("a message with %j reads as %j", (fields, expected) => {
  expect(messageOf(fields)).toMatchObject(expected);
});

test("the selected swipe is mes, and each swipe has its own reasoning", () => {
  const blocks = (think: string, text: string) => [
    { type: "think", text: think },
    { type: "text", text },
  ];
  expect(messageOf(swiped)?.swipes).toEqual([blocks("Think.", "First."), blocks("Think twice.", "Second.")]);
});

test.each([
  1709327100000,
  "1709327100000",
  "2024-03-01T22:05:00+01:00",
  "2024-03-01T21:05:00",
  "March 1, 2024 9:05pm",
  "March 1, 2024 9:05 PM",
  "2024-3-1 @21h 05m 00s 0ms",
  "2024-03-01@21h05m00s",
  "2024-03-01@21h05m00s000ms",
])("the date %j is understood", (date) => {
  expect(messageOf({ send_date: date })?.sentAt).toBe(Date.UTC(2024, 2, 1, 21, 5));
});

test("12am is midnight", () => {
  expect(messageOf({ send_date: "March 1, 2024 12:05am" })?.sentAt).toBe(Date.UTC(2024, 2, 1, 0, 5));
});

test("an ambiguous date and an attachment are reported, not guessed at", () => {
  const { value, report } = readChat(jsonl(header, { ...hello, send_date: "01/02/2024", extra: { image: "a.png" } }));
  expect(value.messages[0]?.sentAt).toBeUndefined();
  expect(namesIn(report.kept)).toEqual(["extra.image", "send_date"]);
});

test("the header gives the note, overrides, book, variables, timers and persona", () => {
  const timer = { hash: 7, start: 4, end: 8, protected: false };
  const metadata = {
    note_prompt: "Rain.",
    note_depth: "2",
    scenario: "Dusk.",
    world_info: "coast",
    persona: "tom.png",
    variables: JSON.parse('{"__proto__": "a", "api_key": "in the story"}'),
    timedWorldInfo: { sticky: { "coast.0": timer } },
  };
  const { value } = readChat(jsonl({ user_name: "unused", chat_metadata: metadata }));
  expect(value.settings).toEqual({ note: { text: "Rain.", depth: 2 }, overrides: { scenario: "Dusk." } });
  expect([value.userName, value.bookName, personaIdOf(value)]).toEqual([undefined, "coast", "tom.png"]);
  expect([...value.variables.keys()]).toEqual(["__proto__", "api_key"]);
  expect(value.timers).toEqual([{ effect: "sticky", entry: "coast.0", ...timer }]);
});

test("a byte-order mark, CRLF and blank lines change nothing", () => {
  const clean = jsonl(header, hello, swiped);
  expect(readAnyFile(`\uFEFF\r\n${clean.replaceAll("\n", "\r\n \r\n")}\r\n`)).toEqual(readAnyFile(clean));
});

test("an old group chat has no header, and gets one only when it has something to say", () => {
  const { value } = readChat(jsonl(hello, hello));
  expect(exported(readAnyFile(jsonl(hello, hello)))).toEqual([hello, hello]);
  expect(parseLines(writeChat({ ...value, bookName: "coast" }))[0].chat_metadata.world_info).toBe("coast");
});

test("hiding a message changes only that", () => {
  expect(edited(swiped, () => ({ hidden: true }))).toEqual({ ...swiped, is_system: true });
});

test("an edit leaves no outdated copy of the text", () => {
  const line = edited(swiped, ({ swipes }) => ({ swipes: swipes.with(1, "Edited.") }));
  expect(line).toMatchObject({ mes: "Edited.", swipes: ["First.", "Edited."], extra: { model: "b" } });
});

test("a new swipe keeps what is known of the others", () => {
  const line = edited(swiped, ({ swipes }) => ({ swipes: [...swipes, "Third."], swipeIndex: 2 }));
  expect(line).toMatchObject({ mes: "Third.", swipe_id: 2, swipes: ["First.", "Second.", "Third."] });
  expect(line.swipe_info.map((info: typeof swiped) => info.extra.model)).toEqual(["a", "b", undefined]);
});

const damaged = [jsonl(header, hello), '{"name": "Tom", "mes": "Cut', jsonl({ name: "Tom" }, hello)].join("\n");

test("a damaged chat is refused with its line and the way out", () => {
  expect(() => readChat(damaged, { fileName: "a.jsonl" })).toThrow(
    refusal("invalid_json", /^a\.jsonl: line 3, column \d+.*salvage/),
  );
});

test("salvage takes the good lines and lists the rest", () => {
  const { value, report } = readChat(damaged, { salvage: true });
  expect(value.messages.map((message) => message.id)).toEqual(["0", "1"]);
  expect(report.skipped).toEqual([
    { name: "line 3", detail: expect.stringContaining("invalid JSON") },
    { name: "line 4", detail: "mes should be the message's text, but is missing" },
  ]);
});

test("salvage survives a file that ends inside a character", () => {
  const cut = Buffer.from(jsonl(header, hello, { mes: "灯塔" })).subarray(0, -3);
  expect(readChat(cut, { salvage: true }).value.messages).toHaveLength(1);
});

test("a chat whose header is damaged is salvaged, and exported with a new one", () => {
  const file = readAnyFile(`{"user_name": "To\n${jsonl(hello)}`, { salvage: true });
  expect(exported(file)).toEqual([expect.objectContaining({ chat_metadata: expect.anything() }), hello]);
});

test.each([
  ["", "invalid_file"],
  ["\uFEFF\r\n \n", "invalid_file"],
  ["\0\0\0\0", "invalid_json"],
  [`${jsonl(header)}\n{"mes": "Cu`, "invalid_json"],
  ["{}", "wrong_file_kind"],
])("%j is never an empty chat, even with salvage", (text, code) => {
  expect(() => readChat(text, { salvage: true })).toThrow(refusal(code, /./));
});
