import { Bodies, type Schema } from "./bodies.js";
import { type Call, type Client, jsonOf } from "./client.js";
import { fileKinds, type Shape, worstFile } from "./files.js";
import { longText, prose, type Random } from "./texts.js";

interface Operation {
  parameters?: { name: string; in: string; required?: boolean; schema: Schema }[];
  requestBody?: { content: Record<string, { schema: Schema }> };
}

export interface Route extends Operation {
  method: string;
  path: string;
  /** Its second turn, after the set-up. */
  again?: boolean;
}

export interface ApiDocument {
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, Schema> };
}

export interface OffenderOptions {
  client: Client;
  document: ApiDocument;
  random: Random;
  mock: string;
  bodyBytes: number;
  fileBytes: number;
}

const bodySchemaOf = ({ requestBody }: Route) => Object.values(requestBody?.content ?? {})[0]?.schema;
const isUpload = (route: Route) => bodySchemaOf(route)?.format === "binary";
/** Optional parameters that ask for more work. */
const isDear = ({ name }: { name: string }) => ["search", "displayText", "reach"].includes(name);
const fieldsPerShape = 3;
/** What the routes that delete one thing take, so that the others still find theirs. */
const deletedParts = { message: "0", fragment: "p0" };

/** These change what goes into every later prompt, and can make each a refusal. */
const setUp = /^(PATCH|POST) .*(bindings|settings|globals|regex-scripts)$/;
/** So these go before them and again after them. */
const builders = /^(POST .*(preview|generations)|GET .*(explain|{chat}\/messages))$/;

/** On the worst chats these take many minutes, so the offender hangs up. */
const buildsEveryTurn = /replay\/(verify|what-if|bundle)$/;

export const titleOf = ({ method, path }: Route) => `${method} ${path}`;

/** In an order in which each finds what it needs: imports, other writes, reads, the set-up and its builds, deletions. */
export function routesOf({ paths }: ApiDocument): Route[] {
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, path, method: method.toUpperCase() })),
  );
  const again = routes.filter((route) => builders.test(titleOf(route))).map((route) => ({ ...route, again: true }));
  const stageOf = (route: Route) => {
    const depth = route.path.split("/").length;
    if (route.again) return 5;
    if (setUp.test(titleOf(route))) return 4;
    // An asset cannot be deleted while a chat or a stack uses it.
    if (route.method === "DELETE") return 20 - depth + Number(/^\/v1\/(presets|cards|lorebooks)\//.test(route.path));
    if (route.method === "GET" || route.path.endsWith("/undo")) return 3;
    return isUpload(route) && depth === 3 ? 0 : route.path === "/v1/stacks" ? 1 : 2;
  };
  return [...routes, ...again].sort((a, b) => stageOf(a) - stageOf(b));
}

/** Bodies that no schema suggests, and that give the later routes more to do. Each goes before its route's worst ones. */
const openings: Record<string, (shape: Shape) => object> = {
  "POST /v1/stacks": (shape) => ({ id: shape, name: shape, parts: [{ layer: shape, scope: "100001" }] }),
  "PATCH /v1/chats/{chat}": (shape) => ({ title: shape, metadata: { text: prose(2000) } }),
  "POST /v1/editor/edits": (card) => ({ card, kind: "set_card_field", args: { field: "scenario", value: prose(500) } }),
  "PATCH /v1/search/settings": () => ({ defaultMaxResults: 20 }),
  "POST /v1/chats/{chat}/generations": () => ({}),
  "POST /v1/chats/{chat}/memory/facts": () => ({ text: prose(100) }),
  "PUT /v1/chats/{chat}/memory/facts/{id}": () => ({ text: prose(100) }),
  "PATCH /v1/chats/{chat}/bindings": (shape) => ({ preset: shape, card: shape, books: [shape] }),
  "PATCH /v1/chats/{chat}/settings": () => ({ memory: { recallTokens: 32_000 } }),
  "PATCH /v1/chats/{chat}/search/settings": () => ({ enabled: true }),
};

/** Whether later routes need what this one makes of each shape. */
export function prepares(route: Route): boolean {
  const isImport = /^POST \/v1\/(presets|cards|lorebooks|chat-imports)$/.test(titleOf(route));
  return isImport || (titleOf(route) in openings && !route.again);
}

/** One owner, who has a chat, a stack and an asset of each kind for each shape, with the shape's name as their id. */
export class Offender {
  readonly #options: OffenderOptions;

  constructor(options: OffenderOptions) {
    this.#options = options;
  }

  /** Each call is made when it is asked for, since it may need a generation that is open at that moment. */
  async *calls(route: Route, shape: Shape, alone: boolean): AsyncGenerator<Call> {
    // A last message that fits no context would make every generation a refusal.
    if (titleOf(route).endsWith("/generations") && alone)
      await this.#options.client({ method: "POST", path: `/v1/chats/${shape}/messages`, body: '{"text":"Go on."}' });
    for (const { body, names, dear } of await this.#variants(route, shape, alone)) {
      const known = { ...this.#known(shape), ...(route.method === "DELETE" && deletedParts), ...names };
      // Only storing a reply reads the chat. The other ends would just lengthen what every replay has to build.
      const chat = /{generation}(?!\/complete)/.test(route.path) ? "plain" : shape;
      const generation = route.path.includes("{generation}") ? await this.#begin(chat) : undefined;
      const ref = route.path.includes("{ref}") ? await this.#ref(shape) : undefined;
      const values: Record<string, string | undefined> = { ...known, chat, generation, ref };
      const leavesAfterMs = buildsEveryTurn.test(route.path) ? 20_000 : undefined;
      const path = route.path.replace(/{(\w+)}/g, (_, name) => values[name] ?? shape);
      yield { method: route.method, path: `${path}?${this.#query(route, shape, dear)}`, body, leavesAfterMs };
    }
  }

  /** A generation that is left open would make the chat refuse the next calls at once. */
  async unlock(chat: string): Promise<void> {
    const { client } = this.#options;
    const { tail } = await client({ method: "GET", path: `/v1/chats/${chat}` });
    const id = /"generation":{"id":"(\w+)"/.exec(tail)?.[1];
    if (id) await client({ method: "POST", path: `/v1/chats/${chat}/generations/${id}/cancel` });
  }

  #known(shape: Shape): Record<string, string> {
    const own = [
      "id",
      "chat",
      "chatId",
      "card",
      "group",
      "books",
      "book",
      "preset",
      "presets",
      "persona",
      "layer",
      "stack",
      "parts",
      "model",
    ];
    return {
      ...Object.fromEntries(own.map((name) => [name, shape])),
      ...{ message: "1", key: "value", scope: "100001", fragment: "p1", rule: "r1", book_name: shape },
    };
  }

  #bodies(shape: Shape): Bodies {
    const { document, ...options } = this.#options;
    return new Bodies({ ...options, shape, components: document.components.schemas, known: this.#known(shape) });
  }

  async #variants(
    route: Route,
    shape: Shape,
    alone: boolean,
  ): Promise<{ body?: Buffer | string; names?: object; dear?: boolean }[]> {
    const { random, fileBytes } = this.#options;
    const schema = bodySchemaOf(route);
    if (!schema) return route.parameters?.some(isDear) ? [{}, { dear: true }] : [{}];
    if (isUpload(route)) {
      const named = fileKinds.filter((kind) => route.path.includes(kind));
      const kinds = named.length > 0 ? named : fileKinds;
      // A small heap refuses the most parts that fit in a file, so a smaller one goes first for the other routes to use.
      const sizes =
        shape === "most" && named.length > 0
          ? [fileBytes / (route.path.includes("book") ? 32 : 16), fileBytes]
          : [fileBytes];
      return kinds.flatMap((kind) => sizes.map((bytes) => ({ body: worstFile(kind, shape, random, bytes) })));
    }
    if (route.path.includes("{tool}")) return this.#toolCalls(shape);
    if (route.again) return [{}];
    const opening = openings[titleOf(route)]?.(shape);
    const bodies = this.#bodies(shape).worst(schema, fieldsPerShape);
    // Of calls that go at once only the first is sent, and that must be a worst one.
    if (opening && alone) bodies.unshift(opening);
    return bodies.map((body) => ({ body: JSON.stringify(body) }));
  }

  /** The document leaves a tool's arguments open, and the list of tools has their schemas. */
  async #toolCalls(shape: Shape) {
    const listed = this.#options.client({ method: "GET", path: `/v1/editor/tools?card=${shape}` });
    const { tools } = await jsonOf<{ tools: { name: string; parameters: Schema }[] }>(listed);
    return tools.map(({ name, parameters }) => {
      const [args] = this.#bodies(shape).worst(parameters, 1);
      return { names: { tool: name }, body: JSON.stringify({ card: shape, chatId: shape, args }) };
    });
  }

  /** The largest page, the required parameters, and for an import its id and its card. */
  #query(route: Route, shape: Shape, dear = false): URLSearchParams {
    const query = new URLSearchParams();
    for (const { name, in: place, required, schema } of route.parameters ?? []) {
      if (place !== "query") continue;
      if (name === "reach") query.set(name, dear ? "1000000000" : "500");
      else if (["limit", "last"].includes(name)) query.set(name, String(Math.min(schema.maximum ?? 1e9, 1e9)));
      else if (required) query.set(name, String(this.#bodies(shape).plain(schema, name)));
      else if (isUpload(route) && name === "id") query.set(name, shape);
      // The worst cards come with the set-up. Until then a chat can be played, and has turns to replay.
      else if (isUpload(route) && name === "card") query.set(name, shape === "most" ? shape : "tenfold");
      else if (dear && name === "displayText") query.set(name, "true");
      else if (dear && name === "search") query.set(name, this.#searchText(shape, schema.maxLength));
    }
    return query;
  }

  /** Within the 16 KB that a request's head may have. */
  #searchText(shape: Shape, longest = 4000): string {
    if (shape === "largest") return longText(this.#options.random, Math.min(longest, 1000));
    return prose(shape === "most" ? 500 : 3).slice(0, longest);
  }

  /** The card is made public, so that the catalogue has it. */
  async #ref(shape: Shape): Promise<string> {
    const { text } = await this.#options.client({
      method: "PATCH",
      path: `/v1/cards/${shape}`,
      body: '{"visibility":"public"}',
    });
    return /"ref":"([^"]+)"/.exec(text)?.[1] ?? "none";
  }

  async #begin(chat: string): Promise<string> {
    const { client } = this.#options;
    if (chat === "plain") await client({ method: "POST", path: "/v1/chats", body: '{"id":"plain"}' });
    await this.unlock(chat);
    const { text } = await client({ method: "POST", path: `/v1/chats/${chat}/generations/begin` });
    return /"id":"(\w+)"/.exec(text)?.[1] ?? "none";
  }
}
