import { createCipheriv, createDecipheriv } from "node:crypto";
import { type Cursor, type EventLog, foreignCursor } from "./log.js";

// A bare cursor would tell one owner how much the others write. Key wrap (RFC 5649) hides it, gives the same text each
// time, and detects a cursor that another log made.
const cipherName = "id-aes128-wrap-pad";
const initialValue = Buffer.from("a65959a6", "hex");
/** All cursors of a log are sealed at one length, as far as they fit. */
const width = 24;

export function sealCursor({ secret }: EventLog, cursor: Cursor): string {
  return createCipheriv(cipherName, secret, initialValue).update(cursor.padEnd(width)).toString("hex");
}

export function unsealCursor({ secret }: EventLog, sealed: string): Cursor {
  try {
    const cursor = createDecipheriv(cipherName, secret, initialValue).update(sealed, "hex").toString().trimEnd();
    if (cursor !== "") return cursor;
  } catch {}
  throw foreignCursor(sealed);
}
