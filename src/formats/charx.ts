import { Unzip, UnzipInflate } from "fflate";
import { LorelogError, messageOf } from "../domain/errors.js";
import type { ImportLimit } from "../domain/import-limits.js";
import type { ImportReport } from "../domain/import-report.js";
import { isPng, withoutCard } from "./card-png.js";
import type { Fields } from "./fields.js";
import { checkLimit } from "./limits.js";
import { noteOn } from "./report.js";

const CARD_FILE = "card.json";
/** Deflate expands about 1,000 times at most, so a limit is noticed within 16 MB of being passed. */
const SLICE_BYTES = 16_384;

export const isZip = (bytes: Uint8Array) => bytes[0] === 0x50 && bytes[1] === 0x4b && (bytes[2] ?? 9) < 9;

/** Unpacks one file and lists them all. It counts what comes out, since an archive can lie about its sizes. */
function unpack(archive: Uint8Array, wanted: string | undefined, limit: ImportLimit) {
  const names: string[] = [];
  const parts: Uint8Array[] = [];
  let size = 0;
  let isStarted = false;
  const unzip = new Unzip((file) => {
    checkLimit("cardParts", names.push(file.name));
    if (file.name !== wanted || isStarted) return;
    isStarted = true;
    file.ondata = (error, data) => {
      if (error) throw error;
      size += data.length;
      checkLimit(limit, size);
      parts.push(data);
    };
    file.start();
  });
  unzip.register(UnzipInflate);
  try {
    for (let start = 0; start < archive.length; start += SLICE_BYTES) {
      unzip.push(archive.subarray(start, start + SLICE_BYTES), start + SLICE_BYTES >= archive.length);
    }
  } catch (error) {
    if (error instanceof LorelogError) throw error;
    throw new LorelogError(
      "invalid_file",
      `the archive is damaged (${messageOf(error)}). Download or export it again.`,
    );
  }
  return { names, bytes: isStarted ? Buffer.concat(parts) : undefined };
}

export function charxCard(archive: Uint8Array): Uint8Array {
  checkLimit("cardBytes", archive.length);
  const { bytes } = unpack(archive, CARD_FILE, "jsonBytes");
  if (bytes) return bytes;
  throw new LorelogError(
    "wrong_file_kind",
    `it is a ZIP archive without ${CARD_FILE}, so not a CHARX card. Unpack it and import what is inside.`,
  );
}

/** The card's main icon, when that is a PNG. Every other file is reported as skipped. */
export function charxPortrait(archive: Uint8Array, card: Fields, report: ImportReport): Uint8Array | undefined {
  const icons = card
    .object("data")
    .objects("assets")
    .filter((asset) => asset.get("type") === "icon");
  const icon = icons.find((asset) => asset.get("name") === "main") ?? icons[0];
  // The format itself spells the scheme "embeded".
  const path = icon?.text("uri")?.replace(/^embedd?ed:\/\//, "");
  const { names, bytes } = unpack(archive, path, "cardBytes");
  const portrait = bytes && isPng(bytes) ? withoutCard(bytes) : undefined;
  const others = names.filter((name) => name !== CARD_FILE && !name.endsWith("/") && !(portrait && name === path));
  report.skipped.push(...noteOn(others, "of an archive's files, only the card and a PNG portrait are stored"));
  return portrait;
}
