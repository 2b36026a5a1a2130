import { defaultOwner } from "../domain/asset.js";
import { LorelogError } from "../domain/errors.js";
import type { ConnectionTerms } from "../domain/metering.js";
import type { PlanLimits } from "../domain/plan.js";
import {
  type Connection,
  type ConnectionOptions,
  connectionFromEnvironment,
  parseConnection,
  parseTerms,
} from "./connection.js";
import type { Model, ModelRequest } from "./model.js";
import { ConnectionError } from "./provider-failure.js";
import { providers } from "./providers.js";
import { streamOf } from "./reading.js";
import { RemoteModel } from "./remote-model.js";
import { scriptedModel } from "./scripted-model.js";
import { type BatchTokenizer, ModelTokenizer } from "./tokens/model-tokenizer.js";

export interface ModelOptions {
  /** The models that can be called, by name: a provider's settings, or a model of your own. */
  connections?: Record<string, ConnectionOptions | Model>;
  /** The connection of a call that names none. Otherwise it is "default", or else the first. */
  defaultConnection?: string;
  /** Short for the connection "default". */
  model?: Model;
}

/** What an owner may know of a connection. */
export interface ConnectionInfo {
  name: string;
  /** `custom` is a model of the host's, and `scripted` the stand-in of an engine that was given none. */
  provider: Connection["provider"] | "custom" | "scripted";
  model?: string;
  contextSize?: number;
  default: boolean;
}

/** What a plan says of connections. */
export type Allowed = Pick<PlanLimits, "connections" | "defaultConnection">;

export interface ConnectionChoice {
  connection?: string;
  /** A chat's, for a call that names none. It is passed over once it is gone, or no longer in the plan. */
  remembered?: string;
  /** The user's own, in place of the connection's. */
  apiKey?: string;
}

/** One way to have a request answered. */
export interface Route extends Pick<ConnectionTerms, "contextSize" | "prices"> {
  name?: string;
  model: Model;
  /** A user's own key pays. */
  ownKey?: true;
  mostOutput?(request: ModelRequest): number;
  /** Absent for a model of the host's, which may take either kind of prompt. */
  completesText?: boolean;
  tokenizer?: BatchTokenizer;
}

interface Entry extends Omit<ConnectionInfo, "default">, ConnectionTerms {
  client: Model | RemoteModel;
  /** The provider is known to ask for a key, and the connection sends the one that it is given. */
  checksKey?: boolean;
  tokenizer?: ModelTokenizer;
}

const placeholderReply = "(No model is connected. Set LORELOG_MODEL, or pass connections to openEngine.)";

/** A provider's client, to call by itself or to wrap in a model of your own. */
export function createModel(options: ConnectionOptions): Model {
  const connection = parseConnection(options?.model, options, "options");
  const client = new RemoteModel(connection, process.env);
  const stream = streamOf((request, take) => client.read(request, take));
  return { connectionTerms: parseTerms(connection.name, connection), stream };
}

/** The models that one engine can call. `owner` is absent for the administrator. */
export class Models {
  readonly #entries = new Map<string, Entry>();
  readonly #default: string;

  constructor({ connections = {}, defaultConnection, model }: ModelOptions, env = process.env) {
    if (typeof connections !== "object" || connections === null || Array.isArray(connections)) {
      throw new LorelogError("invalid_argument", "connections: expected an object of connections by name.");
    }
    if (model !== undefined && !isModel(model)) {
      const message = `model: expected an object with a stream method. A provider's model goes under "connections".`;
      throw new LorelogError("invalid_argument", message);
    }
    for (const [name, given] of Object.entries({ ...connections, ...(model && { default: model }) })) {
      if (isModel(given)) {
        const terms = parseTerms(name, given.connectionTerms ?? {});
        this.#entries.set(name, { ...terms, name, provider: "custom", client: given });
      } else this.#add(parseConnection(name, given), env);
    }
    const fromEnvironment = this.#entries.has("default") ? undefined : connectionFromEnvironment("default", env);
    if (fromEnvironment) this.#add(fromEnvironment, env);
    if (this.#entries.size === 0) {
      const client = scriptedModel([placeholderReply]);
      this.#entries.set("default", { name: "default", provider: "scripted", client });
    }
    const [first = ""] = this.#entries.keys();
    this.#default = defaultConnection ?? (this.#entries.has("default") ? "default" : first);
    this.nameOf();
    for (const { name, fallback = [] } of this.#entries.values()) {
      const wrong = fallback.find((other) => other === name || !this.#entries.has(other));
      if (wrong === undefined) continue;
      throw new LorelogError("invalid_argument", `connections.${name}.fallback: "${wrong}" is not another connection.`);
    }
  }

  /** The connection that a call gets, and then those of its fallbacks that the owner may use. */
  routes(choice: ConnectionChoice, owner: string | undefined, allowed: Allowed = {}): [Route, ...Route[]] {
    const usable = this.#usable(owner, allowed);
    const { apiKey, connection = choice.remembered || undefined } = choice;
    // A user's key is for one address, and the host's key is not spent in its place.
    if (apiKey !== undefined) return [withOwnKey(this.#choose({ connection }, owner, allowed), apiKey, owner)];
    const entry = this.#choose(choice, owner, allowed);
    const fallbacks = (entry.fallback ?? []).flatMap((name) => usable.find((other) => other.name === name) ?? []);
    return [routeOf(entry, owner), ...fallbacks.map((other) => routeOf(other, owner))];
  }

  /** The connection that a call which names none would get, if there is one. */
  usualRoute(owner: string, allowed: Allowed, remembered: string | undefined): Route | undefined {
    const entry = this.#usual(this.#usable(owner, allowed), allowed, remembered);
    return entry && routeOf(entry, owner);
  }

  /** It throws if there is no such connection. */
  nameOf(connection?: string, owner?: string): string {
    return this.#choose({ connection }, owner, {}).name;
  }

  list(owner?: string, allowed: Allowed = {}): ConnectionInfo[] {
    const usable = this.#usable(owner, allowed);
    const usual = this.#usual(usable, allowed);
    return usable.map(({ name, provider, model, contextSize }) => ({
      name,
      provider,
      model,
      contextSize,
      default: name === usual?.name,
    }));
  }

  #add(connection: Connection, env: NodeJS.ProcessEnv): void {
    const { name, provider, model, keyEnv, headers } = connection;
    const keyHeader = (providers[provider].keyHeader ?? "authorization").toLowerCase();
    const checksKey = keyEnv !== undefined && !Object.keys(headers).some((one) => one.toLowerCase() === keyHeader);
    const client = new RemoteModel(connection, env);
    const tokenizer = connection.tokenizer && new ModelTokenizer(connection, connection.tokenizer, env);
    this.#entries.set(name, { ...parseTerms(name, connection), name, provider, model, checksKey, client, tokenizer });
  }

  #usable(owner: string | undefined, { connections }: Allowed): Entry[] {
    return [...this.#entries.values()].filter(
      ({ name, owners }) =>
        (owner === undefined || (owners?.includes(owner) ?? true)) && (connections?.includes(name) ?? true),
    );
  }

  #usual(usable: readonly Entry[], { defaultConnection, connections = [] }: Allowed, remembered?: string) {
    const wishes = [remembered, defaultConnection, this.#default, ...connections];
    return wishes.flatMap((name) => usable.find((entry) => entry.name === name) ?? [])[0];
  }

  #choose({ connection, remembered }: ConnectionChoice, owner: string | undefined, allowed: Allowed): Entry {
    const usable = this.#usable(owner, allowed);
    const isNamed = ({ name }: Entry) => name === connection;
    const entry = connection === undefined ? this.#usual(usable, allowed, remembered) : usable.find(isNamed);
    if (entry) return entry;
    const names = usable.map(({ name }) => `"${name}"`).join(", ");
    const cure = names ? `Name one of ${names}.` : "Ask the administrator for one.";
    if (this.#usable(owner, {}).some(isNamed)) {
      throw new LorelogError("forbidden", `The plan does not include the connection "${connection}". ${cure}`);
    }
    const name = connection ?? this.#default;
    const cause = name === this.#default && owner !== undefined ? "default connection" : `connection "${name}"`;
    throw new LorelogError("connection_not_found", `There is no ${cause}. ${cure}`);
  }
}

function routeOf(
  { name, client, contextSize, prices, tokenizer }: Entry,
  owner: string | undefined,
  key?: string,
): Route {
  if (!(client instanceof RemoteModel)) return { name, contextSize, prices, model: client };
  // The administrator's own chats are the default owner's. Others are not told of keys, variables and accounts.
  const advised = owner === undefined || owner === defaultOwner;
  const reject = (error: unknown) =>
    Promise.reject(!advised && error instanceof ConnectionError ? error.forOwner() : error);
  const mostOutput = (request: ModelRequest) => client.mostOutput(request);
  return {
    name,
    contextSize,
    prices,
    mostOutput,
    completesText: client.completesText,
    model: {
      stream: streamOf((request, take) => client.read(request, take, key).catch(reject)),
      embed: (request) => client.embed(request).catch(reject),
    },
    tokenizer: tokenizer && {
      known: (text) => tokenizer.known(text),
      count: (texts) => tokenizer.count(texts, key).catch(reject),
    },
  };
}

/** A server that asks for no key would take any, so such a call still counts against the budgets. */
function withOwnKey(entry: Entry, key: string, owner: string | undefined): Route {
  if (!(entry.client instanceof RemoteModel)) {
    throw new LorelogError("invalid_argument", `The connection "${entry.name}" takes no key. Leave out apiKey.`);
  }
  return { ...routeOf(entry, owner, key), ownKey: entry.checksKey || undefined };
}

function isModel(given: ConnectionOptions | Model): given is Model {
  return typeof (given as Model | null)?.stream === "function";
}
