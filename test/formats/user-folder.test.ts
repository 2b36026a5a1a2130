import { expect, test } from "vitest";
import { settingsPatchSchema } from "../../src/domain/chat-settings.js";
import { isUserFolder, readPersona, readSettings, readUserFolder } from "../../src/formats/index.js";
import { json, namesIn, refusal } from "./files.js";

const settings = {
  user_avatar: "tom.png",
  oai_settings: { preset_settings_openai: "Fair", proxy_password: "hunter2" },
  power_user: {
    pin_examples: true,
    personas: { "tom.png": "Tom" },
    persona_descriptions: { "tom.png": { description: "A glazier.", position: 4, lorebook: "glass" } },
  },
  world_info_settings: {
    world_info_depth: 5,
    world_info: { globalSelect: ["coast"], charLore: [{ name: "Mira", extraBooks: ["tides"] }] },
  },
  extension_settings: { regex: [{ findRegex: "a" }], variables: { global: { gold: 3 } }, note: { default: "Rain." } },
};
const group = { members: ["Mira.png", "Zoë.png"], disabled_members: ["Zoë.png"], chats: ["g1"], generation_mode: 1 };
const zoe = "characters/Zoë.png".normalize("NFD");
const files = {
  "settings.json": json(settings),
  "secrets.json": "",
  "OpenAI Settings/Fair.json": "",
  "characters/Mira.png": "",
  "characters/Mira/joy.png": "",
  [zoe]: "",
  "worlds/coast.json": "",
  "chats/Mira/Mira - 2024-3-1.jsonl": "",
  "groups/1.json": json(group),
  "group chats/g1.jsonl": "",
  "themes/Dark.json": "",
};

async function folderOf(contents: Record<string, string>) {
  const opened: string[] = [];
  const folder = await readUserFolder(Object.keys(contents), async (path) => {
    opened.push(path);
    return Buffer.from(contents[path] ?? "");
  });
  return { ...folder, opened };
}

test("a user folder is known by its settings or by two kinds of file", () => {
  expect(isUserFolder(["settings.json", "worlds/a.json"])).toBe(true);
  expect(isUserFolder(["characters/a.png", "chats/a/b.jsonl"])).toBe(true);
  expect(isUserFolder(["characters/a.png", "preset.json"])).toBe(false);
});

test("chats are linked to their cards and groups", async () => {
  const mira = { path: "characters/Mira.png", muted: false };
  expect((await folderOf(files)).chats).toEqual([
    { path: "chats/Mira/Mira - 2024-3-1.jsonl", name: "Mira/Mira - 2024-3-1", cards: [mira] },
    {
      path: "group chats/g1.jsonl",
      name: "group chats/g1",
      cards: [mira, { path: zoe, muted: true }],
      group: { cards: "unmuted" },
    },
  ]);
});

test("the settings give the preset, personas, books, regexes and variables", async () => {
  expect(await folderOf(files)).toMatchObject({
    activePreset: "OpenAI Settings/Fair.json",
    personas: [{ id: "tom.png", persona: { name: "Tom", position: "in-chat", book: "glass" } }],
    defaultPersona: "tom.png",
    extraBooks: [{ cardPath: "characters/Mira.png", books: ["tides"] }],
    globalBooks: ["coast"],
    globalRegexScripts: [{ find: "a" }],
    globalVariables: new Map([["gold", 3]]),
    settings: { examples: "pinned", lore: { scanDepth: 5 }, note: { defaultText: "Rain." } },
  });
});

test("secrets are neither opened nor passed on", async () => {
  const folder = await folderOf(files);
  expect(folder.opened).toEqual(["settings.json", "groups/1.json"]);
  expect(JSON.stringify(folder)).not.toContain("hunter2");
});

test("what is ignored is named", async () => {
  expect(namesIn((await folderOf(files)).report.skipped)).toEqual([
    "settings.json",
    "characters/",
    "secrets.json",
    "themes/",
  ]);
});

test("damaged settings and a missing card are reported, and the rest still imports", async () => {
  const folder = await folderOf({ "settings.json": "{\n,", "chats/Gone/a.jsonl": "", "worlds/coast.json": "" });
  expect(folder).toMatchObject({ lorebooks: ["worlds/coast.json"], chats: [{ cards: [] }] });
  expect(folder.report.skipped).toEqual([
    { name: "settings.json", detail: expect.stringContaining("line 2") },
    { name: "Gone", detail: expect.stringContaining("no such card") },
  ]);
});

test("settings say only what is given, and a chat's note wins over the defaults", () => {
  const chara = [
    { name: "Mira", prompt: "Dry.", useChara: true, position: 2 },
    { name: "Finn", useChara: false },
  ];
  const patch = readSettings({ authorsNote: { depth: "1" }, noteSettings: { defaultDepth: 6, chara } });
  expect(settingsPatchSchema.parse(patch)).toEqual({
    note: { depth: 1, characters: [{ fileName: "Mira", text: "Dry.", mode: "after" }] },
  });
});

test("a persona needs a name", () => {
  expect(() => readPersona({ description: "A glazier." })).toThrow(refusal("invalid_file", /^name should be/));
});
