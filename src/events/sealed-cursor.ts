import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import { type Cursor, type EventLog, foreignCursor } from "./log.js";

// A bare cursor would tell one owner how much the others write. Key wrap (RFC 5649) hides it, and detects
// a cursor that another log made.
const cipherName = "id-aes128-wrap-pad";
const initialValue = Buffer.from("a65959a6", "hex");
/** All cursors of a log are sealed at one length, as far as they fit. */
const width = 24;
const saltLength = 8;

/** An event's cursor is the same each time. The feed's end is `salted`, or its changes would show when others write. */
export function sealCursor({ secret }: EventLog, cursor: Cursor, { salted = false } = {}): string {
  const salt = salted ? randomBytes(saltLength / 2).toString("hex") : " ".repeat(saltLength);
  return createCipheriv(cipherName, secret, initialValue)
    .update(salt + cursor.padEnd(width))
    .toString("hex");
}

export function unsealCursor({ secret }: EventLog, sealed: string): Cursor {
  try {
    const cursor = createDecipheriv(cipherName, secret, initialValue)
      .update(sealed, "hex")
      .subarray(saltLength)
      .toString()
      .trimEnd();
    if (cursor !== "") return cursor;
  } catch {}
  throw foreignCursor(sealed);
}
