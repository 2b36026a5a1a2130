import { hash, randomBytes, timingSafeEqual } from "node:crypto";
import { z } from "zod";
import { sharedOwner } from "../../domain/asset.js";
import { Cache } from "../../domain/cache.js";
import { settingsPatchSchema } from "../../domain/chat-settings.js";
import { LorelogError } from "../../domain/errors.js";
import { randomId } from "../../domain/random-id.js";
import { sortInSlices } from "../../domain/sliced-lists.js";
import { weightOf } from "../../domain/weight.js";
import type { Access } from "../../engine/access.js";
import { idSchema, parseArgument } from "../../engine/arguments.js";
import { lookUp, prefixesFor } from "../../engine/lookup.js";
import type { Runtime } from "../../engine/runtime.js";
import { yieldToEventLoop } from "../../engine/time-slice.js";
import { eachStream, type StreamQuery } from "../../events/log.js";
import { newStream, type Stream } from "../../events/stream.js";
import { revocationTable, type TokenRow, tokenTable } from "../../projections/tokens.js";
import { claimsOf, latestTokenView, Signer, signedIdPattern, signerOf } from "./signer.js";

const scopedLifeMs = 24 * 60 * 60 * 1000;
/** A signed token carries its `newChats` in every request's headers. */
const newChatsBytes = 4096;

const newChatsSchema = z
  .strictObject({ preset: idSchema, stack: idSchema, settings: settingsPatchSchema })
  .partial()
  .refine(({ preset, stack }) => !(preset && stack), 'expected a "preset" or a "stack", not both')
  .refine(
    (given) => Buffer.byteLength(JSON.stringify(given)) <= newChatsBytes,
    `expected at most ${newChatsBytes} bytes`,
  );

export const newTokenSchema = z
  .strictObject({
    owner: idSchema.optional(),
    administrator: z.boolean().optional(),
    /** For people: what the token is for. */
    label: idSchema.optional(),
    /** Milliseconds since 1970. A token that expires is signed, not stored. With a `scope`, a day from now by default. */
    expiresAt: z.int().optional(),
    /** The service then lets it read the catalogue and play its own chats, and nothing else. */
    scope: z.literal("chat").optional(),
    /** With a `scope`: what the chats that it creates are given. Its holder can read this. */
    newChats: newChatsSchema.optional(),
  })
  .refine(({ scope, owner }) => !scope || owner !== undefined, 'expected an "owner" with a "scope"')
  .refine(({ scope, newChats }) => !newChats || scope !== undefined, 'expected a "scope" with "newChats"')
  .refine(
    ({ owner, administrator = false }) => (owner === undefined) === administrator,
    'expected either an "owner" or "administrator": true',
  );
export type NewToken = z.input<typeof newTokenSchema>;

const pageSchema = z.strictObject({
  /** The last token of the page before. */
  after: z.object({ owner: z.string().optional(), id: z.string() }).optional(),
  limit: z.int().min(1).optional(),
});

export interface Token {
  id: string;
  /** Absent for an administrator's token. */
  owner?: string;
  label?: string;
  createdAt: number;
  revokedAt?: number;
  expiresAt?: number;
  scope?: "chat";
  newChats?: z.output<typeof newChatsSchema>;
  /** It is a key that signs expiring tokens. Revoking it ends them all. */
  signer?: boolean;
}

export interface CreatedToken extends Token {
  /** What a client sends. It is not stored, so it cannot be shown again. */
  secret: string;
}

/** The secret begins with the token's id, so checking one reads one stream. */
const secretPattern = /^lorelog_([0-9a-v]{12})_[\w-]{43}$/;

/** The service's bearer tokens. They or their signers are in the log, so every process honours a revocation at once. */
export class Tokens {
  readonly #runtime: Runtime;
  readonly #signer: Signer;
  /** Only where a token is. Whether it holds is read from the log each time. */
  readonly #streams = new Cache<string, Stream>((stream) => weightOf(stream));

  constructor({ runtime }: Access) {
    this.#runtime = runtime;
    this.#signer = new Signer(runtime);
    runtime.closing.addEventListener("abort", () => this.#streams.clear());
  }

  create(token: NewToken): Promise<CreatedToken> {
    return this.#runtime.call(async () => {
      const { administrator: _, ...grant } = parseArgument(newTokenSchema, token, "token");
      if (grant.expiresAt !== undefined || grant.scope) return this.#createSigned(grant);
      const { owner = sharedOwner, label } = grant;
      const stream = newStream("token", owner, randomId());
      const secret = `lorelog_${stream.alias}_${randomBytes(32).toString("base64url")}`;
      const data = { hash: hashOf(secret).toString("hex"), label };
      const time = this.#runtime.clock();
      await this.#runtime.log.append([{ stream, expected: 0, events: [{ type: "token.created", data }] }], { time });
      return { ...tokenOf(stream, { ...data, createdAt: time }), secret };
    });
  }

  /** The stored ones, oldest first, revoked or not. With `after` or `limit` it is a page, which goes by owner and then id. */
  list(options: z.input<typeof pageSchema> = {}): Promise<Token[]> {
    return this.#runtime.call(async () => {
      const { after, limit } = parseArgument(pageSchema, options, "options");
      const found = await this.#find({ after: after && { owner: after.owner ?? sharedOwner, alias: after.id }, limit });
      const tokens = found.map(({ token }) => token);
      return after || limit ? tokens : sortInSlices(tokens, (a, b) => a.createdAt - b.createdAt);
    });
  }

  /** By id or label. Revoking it again changes nothing. */
  revoke(reference: string): Promise<Token> {
    return this.#runtime.call(async () => {
      const signed = await this.#revokeSigned(parseArgument(idSchema, reference, "token"));
      if (signed) return signed;
      const withId = await this.#find({ alias: reference });
      const { stream, token } = lookUp(
        withId.length > 0 ? withId : await this.#find({}),
        {
          noun: "token",
          reference,
          code: "token_not_found",
          cure: "List the tokens to see their ids.",
        },
        prefixesFor(this.#runtime, "change"),
      );
      if (token.revokedAt !== undefined) return token;
      const [time, revoked] = [this.#runtime.clock(), { type: "token.revoked", data: {} } as const];
      await this.#runtime.log.append([{ stream, expected: "any", events: [revoked] }], { time });
      return { ...token, revokedAt: time };
    });
  }

  /** The token with this secret, unless there is none, or it has expired or was revoked. */
  verify(secret: string): Promise<Token | undefined> {
    return this.#runtime.call(async () => {
      const signer = signerOf(secret);
      if (signer) return this.#verifySigned(signer, secret);
      const alias = secretPattern.exec(secret)?.[1];
      const stream = alias && (await this.#stream(alias));
      const row = stream && (await this.#row(stream));
      if (!row || row.hash === undefined) return undefined;
      const valid = timingSafeEqual(hashOf(secret), Buffer.from(row.hash, "hex")) && row.revokedAt === undefined;
      return valid ? tokenOf(stream, row) : undefined;
    });
  }

  async #createSigned(grant: Omit<Token, "id" | "createdAt">): Promise<CreatedToken> {
    const createdAt = this.#runtime.clock();
    const token = { ...grant, createdAt, expiresAt: grant.expiresAt ?? createdAt + scopedLifeMs };
    if (token.expiresAt > createdAt) return { ...token, ...(await this.#signer.sign(token)) };
    throw new LorelogError("invalid_argument", "token.expiresAt has passed. Give a time in milliseconds since 1970.");
  }

  async #verifySigned(signer: string, secret: string): Promise<Token | undefined> {
    const stream = await this.#stream(signer);
    const view = stream && (await latestTokenView(this.#runtime, stream));
    const claims = view && claimsOf<Token & { expiresAt: number }>(this.#runtime, view, secret);
    if (!claims || claims.expiresAt <= this.#runtime.clock()) return undefined;
    const { since: _, ...token } = claims;
    return token;
  }

  /** Nothing is known of a signed token but its id, so its `createdAt` here is its signer's. */
  async #revokeSigned(id: string): Promise<Token | undefined> {
    const signer = signedIdPattern.exec(id)?.[1];
    const stream = signer === undefined ? undefined : await this.#stream(signer);
    const view = stream && (await latestTokenView(this.#runtime, stream));
    if (!view?.require(tokenTable).publicKey || !stream) return undefined;
    const earlier = view.get(revocationTable, id);
    const [time, revoked] = [this.#runtime.clock(), { type: "signature.revoked", data: { subject: id } } as const];
    if (!earlier) await this.#runtime.log.append([{ stream, expected: "any", events: [revoked] }], { time });
    return { id, createdAt: view.require(tokenTable).createdAt, revokedAt: earlier?.time ?? time };
  }

  async #find(query: Omit<StreamQuery, "kind">) {
    const all = [];
    const { log } = this.#runtime;
    const isBounded = query.limit !== undefined || query.alias !== undefined;
    const tokens = { ...query, kind: "token" } as const;
    for await (const stream of isBounded ? await log.streams(tokens) : eachStream(log, tokens)) {
      await yieldToEventLoop(this.#runtime);
      const row = await this.#row(stream);
      if (row) all.push({ id: stream.alias, name: row.label, stream, token: tokenOf(stream, row) });
    }
    return all;
  }

  async #stream(alias: string): Promise<Stream | undefined> {
    const known = this.#streams.get(alias);
    if (known) return known;
    const [stream] = await this.#runtime.log.streams({ kind: "token", alias });
    if (stream) this.#streams.set(alias, stream, stream.id);
    return stream;
  }

  async #row(stream: Stream): Promise<TokenRow | undefined> {
    return (await latestTokenView(this.#runtime, stream))?.get(tokenTable);
  }
}

/** A secret has 256 random bits, so a slow or salted hash would add nothing. */
function hashOf(secret: string): Buffer {
  return hash("sha256", secret, "buffer");
}

function tokenOf({ alias, owner }: Stream, { label, createdAt, revokedAt, publicKey }: TokenRow): Token {
  return { id: alias, owner: owner || undefined, label, createdAt, revokedAt, ...(publicKey && { signer: true }) };
}
