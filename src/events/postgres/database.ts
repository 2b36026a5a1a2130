import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { keepingOwner } from "../../domain/current-owner.js";
import { LorelogError, messageOf } from "../../domain/errors.js";

/** A statement with a `name` is prepared once on each connection. */
export interface Statement {
  name?: string;
  text: string;
  /** It changes data, so a broken connection leaves its outcome unknown. It must be safe to send again. */
  writes?: boolean;
  /** It may take as long as the log is large. */
  slow?: boolean;
}

const connectMs = 5000;
const answerMs = 15_000;
/** How long to try to learn what became of a write whose answer was lost. */
const settleMs = 5000;
const retryMs = 100;
/** Connection faults, lack of resources, shutdowns, and a server that has become a standby. */
const awayCodes = /^(08|53300|57P|25006)/;
const collisionCodes = ["40001", "40P01"];
/** Trying again mends none of these. Unlike psql, the driver checks the certificate for `sslmode=require` too. */
const tlsCures: [fault: RegExp, cure: string][] = [
  [
    /SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/,
    "Name the file of the authority that signed it, with sslmode=verify-full&sslrootcert=FILE in the URL. To encrypt without checking who answers, use sslmode=no-verify.",
  ],
  [/CERT_ALTNAME/, "Use a host name that the server's certificate has."],
  [/CERT_(HAS_EXPIRED|NOT_YET_VALID)/, "Renew the server's certificate, or set this machine's clock."],
  [/does not support SSL/, "Turn ssl on in the server, or take sslmode out of the URL."],
];

/** Connections to one PostgreSQL database. Its errors name the server, and never the credentials. */
export class Database {
  readonly where: string;
  readonly #config: pg.ClientConfig;
  readonly #pool: pg.Pool;
  readonly #ready = new WeakSet<pg.PoolClient>();

  constructor(url: string) {
    this.#config = {
      connectionString: url,
      connectionTimeoutMillis: connectMs,
      keepAlive: true,
      keepAliveInitialDelayMillis: 2000,
      fallback_application_name: "lorelog",
    };
    this.where = describe(this.#config);
    this.#pool = new pg.Pool(this.#config);
    // An idle connection that breaks is replaced on next use.
    this.#pool.on("error", () => {});
  }

  /** One statement, which is its own transaction. A fault that lorelog's SQL raises is passed on as it is. */
  async query<Row>(statement: Statement, values: unknown[] = []): Promise<Row[]> {
    const { name, text, writes, slow } = statement;
    const query = { name, text, values, query_timeout: slow ? undefined : answerMs };
    let unknownSince: number | undefined;
    for (let attempts = 1; ; attempts++) {
      let sent = false;
      try {
        const asking = this.#withClient(async (client) => {
          sent = true;
          return (await client.query(query)).rows as Row[];
        });
        return await keepingOwner(asking);
      } catch (error) {
        const code = error instanceof pg.DatabaseError ? (error.code ?? "") : undefined;
        if (code?.startsWith("LL")) throw error;
        if (code !== undefined && collisionCodes.includes(code) && attempts < 20) continue;
        if (code !== undefined && !awayCodes.test(code)) throw this.failure(error);
        if (sent && writes && code !== "25006") unknownSince ??= Date.now();
        if (unknownSince !== undefined && Date.now() - unknownSince < settleMs) await sleep(retryMs);
        else if (!sent || writes || attempts > 1) throw this.#absence(error, unknownSince !== undefined);
      }
    }
  }

  /** Words what the driver threw for a statement that changed nothing. */
  failure(error: unknown): LorelogError {
    const refused = error instanceof pg.DatabaseError && !awayCodes.test(error.code ?? "");
    return refused ? this.#refusal(error.code ?? "", error) : this.#absence(error, false);
  }

  /** A connection of its own, outside the pool. */
  newClient(): pg.Client {
    return new pg.Client({ ...this.#config, query_timeout: answerMs });
  }

  close(): Promise<void> {
    return this.#pool.end();
  }

  async #withClient<T>(work: (client: pg.PoolClient) => Promise<T>): Promise<T> {
    const client = await this.#pool.connect();
    let broken = false;
    try {
      if (!this.#ready.has(client)) {
        client.on("error", () => {});
        // Acknowledged means on disk, whatever the server's default is. A stricter setting stays.
        const text = `select set_config('default_transaction_isolation', 'read committed', false),
          set_config('synchronous_commit', coalesce(nullif(current_setting('synchronous_commit'), 'off'), 'on'), false)`;
        await client.query({ text, query_timeout: connectMs } as pg.QueryConfig);
        this.#ready.add(client);
      }
      return await work(client);
    } catch (error) {
      broken = !(error instanceof pg.DatabaseError) || awayCodes.test(error.code ?? "");
      throw error;
    } finally {
      client.release(broken);
    }
  }

  #absence(error: unknown, outcomeUnknown: boolean): LorelogError {
    const { code = "" } = error as { code?: string };
    const cause = messageOf(error) || code;
    const tlsCure = tlsCures.find(([fault]) => fault.test(`${code} ${cause}`))?.[1];
    if (tlsCure && !outcomeUnknown) {
      return new LorelogError("storage_failed", `TLS to the database at ${this.where} failed: ${cause}. ${tlsCure}`);
    }
    const cure = outcomeUnknown
      ? "The write may or may not be stored. Try again with the same id or idempotency key, and it is stored once."
      : "Nothing was written; try again.";
    return new LorelogError(
      "storage_unavailable",
      `The database at ${this.where} cannot be reached: ${cause}. ${cure}`,
    );
  }

  #refusal(code: string, error: unknown): LorelogError {
    const cause = code.startsWith("28") ? "the user name or password is not accepted" : messageOf(error);
    return new LorelogError(
      "storage_failed",
      `The database at ${this.where} refused: ${cause}. Nothing was written; check the URL, the user's rights and the server's free space.`,
    );
  }
}

function describe(config: pg.ClientConfig): string {
  try {
    // A "/", "?" or "#" in a password moves the rest of it into the parts that are shown.
    if (!/^postgres(ql)?:\/\/([^/?#]*@)?[^@?#]*(\?[^@]*)?$/.test(config.connectionString ?? "")) throw new Error();
    const { host, port, database } = new pg.Client(config);
    return `${host}:${port}/${database}`;
  } catch {
    throw new LorelogError(
      "invalid_argument",
      "The log's URL is not valid, or names a file that cannot be read. Give postgres://user:password@host:port/database, with any @ / ? # in its values percent-encoded.",
    );
  }
}
