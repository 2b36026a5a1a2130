import type { Card } from "../domain/card.js";
import type { ImportReport } from "../domain/import-report.js";
import type { Lorebook } from "../domain/lorebook.js";
import type { Preset } from "../domain/preset.js";
import type { RegexScript } from "../domain/regex-script.js";
import type { Transcript } from "../domain/transcript.js";
import { dataOf, decodeCard, reportCard } from "./card.js";
import { charxPortrait } from "./charx.js";
import { decodeChat } from "./chat.js";
import { Fields } from "./fields.js";
import { type Document, openFile } from "./file-kind.js";
import { baseNameOf, inFile, readFields } from "./json-file.js";
import { decodeLorebook } from "./lorebook.js";
import { reportLorebook } from "./lorebook-report.js";
import { decodePreset, presetFieldsOf } from "./preset.js";
import { reportPreset } from "./preset-report.js";
import { decodeRegexScripts, dropUnreadableScripts, reportRegexScripts } from "./regex-script.js";
import { emptyReport, type Read } from "./report.js";
import { decideScripts } from "./scripts.js";
import { dropSecrets } from "./secrets.js";

export interface ReadOptions {
  /** Named in errors. Without its folder and extension it is the default name. */
  fileName?: string;
  /** The name of the preset, the lorebook or the card's character. */
  name?: string;
  /** Whether `<% %>` runs. By default it does, unless the file has EJS-only tags. */
  scripts?: boolean;
  /** Take the good lines of a damaged chat, and list the others in the report. */
  salvage?: boolean;
}

export type FileInput = Uint8Array | string;

type ReadCard = Read<Card> & { portrait?: Uint8Array };

export type AnyFile =
  | ({ kind: "preset" } & Read<Preset>)
  | ({ kind: "card" } & ReadCard)
  | ({ kind: "lorebook" } & Read<Lorebook>)
  | ({ kind: "regex" } & Read<RegexScript[]>)
  | ({ kind: "chat" } & Read<Transcript>);

const bytesOf = (file: FileInput) => (typeof file === "string" ? Buffer.from(file) : file);
const baseNameIn = ({ fileName }: ReadOptions) => (fileName && baseNameOf(fileName)) || undefined;

function ownNameOf(source: Fields): string | undefined {
  const name = source.get("name");
  return typeof name === "string" && name !== "" ? name : undefined;
}

function readDocument<T>(document: Document, isPreset: boolean, read: (report: ImportReport) => T): Read<T> {
  const report = emptyReport();
  dropSecrets(document.json, report, isPreset);
  return { value: readFields(document, () => read(report)), report };
}

function presetIn(document: Document, options: ReadOptions): Read<Preset> {
  return readDocument(document, true, (report) => {
    const source = new Fields(document.json);
    const name = options.name ?? baseNameIn(options) ?? ownNameOf(source) ?? "Preset";
    dropUnreadableScripts(presetFieldsOf(source).object("extensions").get("regex_scripts"), report);
    const preset = decodePreset(source, { name, scripts: decideScripts(source.json, options.scripts, report) });
    reportPreset(preset, source, report);
    return preset;
  });
}

function cardIn(document: Document, options: ReadOptions): ReadCard {
  let { portrait } = document;
  const read = readDocument(document, false, (report) => {
    const source = new Fields(document.json);
    const scripts = decideScripts(source.json, options.scripts, report);
    dropUnreadableScripts(dataOf(source).object("extensions").get("regex_scripts"), report);
    const card = decodeCard(source, { fileName: baseNameIn(options), scripts });
    reportCard(card, source, report);
    if (document.archive) portrait = charxPortrait(document.archive, source, report);
    return { ...card, name: options.name ?? card.name };
  });
  return portrait ? { ...read, portrait } : read;
}

function lorebookIn(document: Document, options: ReadOptions): Read<Lorebook> {
  return readDocument(document, false, (report) => {
    const source = new Fields(document.json);
    const name = options.name ?? baseNameIn(options) ?? ownNameOf(source) ?? "Lorebook";
    const book = decodeLorebook(source, { name, scripts: decideScripts(source.json, options.scripts, report) });
    reportLorebook(book, source, report);
    return book;
  });
}

function regexScriptsIn(document: Document): Read<RegexScript[]> {
  return readDocument(document, false, (report) => {
    const { json } = document;
    dropUnreadableScripts(json, report);
    const sources = Array.isArray(json) ? json.map((item, index) => new Fields(item, [index])) : [new Fields(json)];
    const scripts = decodeRegexScripts(sources);
    reportRegexScripts(scripts, report);
    return scripts;
  });
}

/** A chat-completion preset or a prompt-manager export. */
export function readPreset(file: FileInput, options: ReadOptions = {}): Read<Preset> {
  return inFile(options.fileName, () => presetIn(openFile(bytesOf(file), "preset").document, options));
}

/** A V1, V2 or V3 card as JSON, PNG or CHARX. The portrait is its PNG without the card. */
export function readCard(file: FileInput, options: ReadOptions = {}): ReadCard {
  return inFile(options.fileName, () => cardIn(openFile(bytesOf(file), "card").document, options));
}

/** A SillyTavern world, a NovelAI lorebook or a bare `character_book`. */
export function readLorebook(file: FileInput, options: ReadOptions = {}): Read<Lorebook> {
  return inFile(options.fileName, () => lorebookIn(openFile(bytesOf(file), "lorebook").document, options));
}

/** One script, or a list of them. */
export function readRegexScripts(file: FileInput, options: ReadOptions = {}): Read<RegexScript[]> {
  return inFile(options.fileName, () => regexScriptsIn(openFile(bytesOf(file), "regex").document));
}

export function readChat(file: FileInput, options: ReadOptions = {}): Read<Transcript> {
  return inFile(options.fileName, () => decodeChat(openFile(bytesOf(file), "chat").bytes, options.salvage ?? false));
}

/** Tells the kind from the content, never from the extension. */
export function readAnyFile(file: FileInput, options: ReadOptions = {}): AnyFile {
  return inFile(options.fileName, (): AnyFile => {
    const opened = openFile(bytesOf(file));
    switch (opened.kind) {
      case "preset":
        return { kind: "preset", ...presetIn(opened.document, options) };
      case "card":
        return { kind: "card", ...cardIn(opened.document, options) };
      case "lorebook":
        return { kind: "lorebook", ...lorebookIn(opened.document, options) };
      case "regex":
        return { kind: "regex", ...regexScriptsIn(opened.document) };
      case "chat":
        return { kind: "chat", ...decodeChat(opened.bytes, options.salvage ?? false) };
    }
  });
}
