import { createHash } from "node:crypto";

/** 128 bits of the value's SHA-256, in hex. */
export function digestOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 32);
}

/** An id that the same thing gets each time that this owner imports it, and that no other owner's copy has. */
export function idFromDigest(owner: string, digest: string): string {
  return digestOf([owner, digest]).slice(0, 12);
}
