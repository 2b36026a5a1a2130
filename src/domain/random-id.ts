import { randomBytes } from "node:crypto";

/** 60 random bits as 12 lower-case letters and digits, safe in a URL and on a command line. */
export function randomId(): string {
  return (randomBytes(8).readBigUInt64BE() >> 4n).toString(32).padStart(12, "0");
}
