import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { decode } from "png-chunk-text";
import extractChunks from "png-chunks-extract";
import { describe, expect, test } from "vitest";
import { readAnyFile, readChat, readLorebook } from "../../src/formats/index.js";
import { exported, parseLines } from "./files.js";

const shared = join(import.meta.dirname, "../../../shared");
const folders = ["fixtures/wild", "conformance"].filter((folder) => existsSync(join(shared, folder)));
const paths = folders
  .flatMap((folder) => readdirSync(join(shared, folder), { recursive: true }).map((path) => `${folder}/${path}`))
  .filter((path) => /\.(json|jsonl|png)$/.test(path) && !/\/(case|expected)\.json$/.test(path));
const read = (path: string) => readFileSync(join(shared, path));

function jsonIn(path: string): unknown {
  if (path.endsWith(".jsonl")) return parseLines(read(path).toString());
  if (path.endsWith(".json")) return JSON.parse(read(path).toString());
  const texts = extractChunks(read(path)).flatMap((chunk) => (chunk.name === "tEXt" ? [decode(chunk.data)] : []));
  const card = texts.find((text) => text.keyword === "ccv3") ?? texts.find((text) => text.keyword === "chara");
  return JSON.parse(Buffer.from(card?.text ?? "", "base64").toString());
}

describe.skipIf(folders.length < 2)("published and recorded files", () => {
  test.each(paths)("%s is written back equal", (path) => {
    expect(exported(readAnyFile(read(path), { fileName: path }))).toEqual(jsonIn(path));
  });

  test("timers that SillyTavern saved find their entries", () => {
    const book = readLorebook(read("conformance/lore-timed-saved/coast.json"), { name: "coast" }).value;
    const { timers } = readChat(read("conformance/lore-timed-saved/chat.jsonl")).value;
    const found = book.entries.filter((entry) => timers.some((timer) => timer.hash === entry.timerHash));
    expect(found.map((entry) => entry.uid)).toEqual([0, 1]);
  });
});
