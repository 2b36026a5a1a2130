import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import type { FastifyRequest } from "fastify";
import { Problem } from "./problem.js";

export interface CursorSeal {
  seal(cursor: string): string;
  open(sealed: string): Promise<string>;
}

const unsealed: CursorSeal = { seal: (cursor) => cursor, open: async (cursor) => cursor };
const [ivBytes, tagBytes] = [12, 16];
/** So that a cursor's length does not grow with the log. */
const paddedLength = 44;

/**
 * A cursor is a place in everyone's log, so an owner who could read or compare two would see others' writes. Each is
 * encrypted afresh, and names the token whose key opens it: it holds on every server, and for the owner's next token.
 */
export async function cursorSealFor({ caller, server }: FastifyRequest): Promise<CursorSeal> {
  if (caller.administrator) return unsealed;
  const { tokens } = server.service.engine;
  const { token = "", owner = "" } = caller;
  const key = await tokens.sealingKey(token);
  if (!key) throw new Problem("unauthorized", "The token is gone. Ask for another.");
  return {
    seal(cursor) {
      const iv = randomBytes(ivBytes);
      const cipher = createCipheriv("aes-256-gcm", key, iv).setAAD(Buffer.from(owner));
      const text = Buffer.concat([cipher.update(cursor.padEnd(paddedLength)), cipher.final()]);
      return `${token}.${Buffer.concat([iv, text, cipher.getAuthTag()]).toString("base64url")}`;
    },
    async open(sealed) {
      const [, sealer, rest = ""] = /^(\w{12})\.([\w-]+)$/.exec(sealed) ?? [];
      const itsKey = (sealer && (await tokens.sealingKey(sealer))) || key;
      const bytes = Buffer.from(rest, "base64url");
      try {
        const decipher = createDecipheriv("aes-256-gcm", itsKey, bytes.subarray(0, ivBytes), {
          authTagLength: tagBytes,
        });
        decipher.setAAD(Buffer.from(owner)).setAuthTag(bytes.subarray(-tagBytes));
        return `${decipher.update(bytes.subarray(ivBytes, -tagBytes))}${decipher.final()}`.trimEnd();
      } catch {
        throw new Problem("invalid_argument", "This is not one of your cursors. Pass an event's cursor, or none.");
      }
    },
  };
}
