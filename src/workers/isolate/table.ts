import type { Entry } from "../protocol.js";
import { entryBytes } from "./exchange.js";
import { appended, create, keysOf, parse, RealTypeError, stringify, toText } from "./intrinsics.js";

/** Values as JSON texts, so that every read is a copy. Undefined marks a deleted key. */
export type Texts = Record<string, string | undefined>;

export interface Draft {
  /** What the author sees. */
  methods: object;
  /** Applies the writes, and gives them as a JSON list of entries. */
  commit(): string;
}

export function textsOf(entries: Entry[]): Texts {
  const texts: Texts = create(null);
  for (const [key, json] of entries) texts[key] = json;
  return texts;
}

/** One item's view of `TAI.vars` or `TAI.store.chat`. Its writes stay apart until it has succeeded. */
export function draftOf(base: Texts, name: string, room: number, exceed: (limit: string) => never): Draft {
  const writes: Texts = create(null);
  let growth = 0;

  const read = (key: string) => (key in writes ? writes[key] : base[key]);
  const keyOf = (key: unknown): string => {
    if (typeof key === "string" || typeof key === "number") return toText(key);
    throw new RealTypeError(`A key of ${name} must be a string, not ${typeof key}`);
  };
  const write = (key: string, json: string | undefined): void => {
    growth += lengthOf(key, json) - lengthOf(key, read(key));
    if (growth > room) exceed(name);
    if (json === undefined && base[key] === undefined) delete writes[key];
    else writes[key] = json;
  };

  const methods = {
    get(key: unknown): unknown {
      const json = read(keyOf(key));
      return json === undefined ? undefined : parse(json);
    },
    set(key: unknown, value: unknown): void {
      const json: string | undefined = stringify(value);
      if (json === undefined && value !== undefined) {
        throw new RealTypeError(`${name} holds JSON values, and a ${typeof value} is not one`);
      }
      write(keyOf(key), json);
    },
    has: (key: unknown): boolean => read(keyOf(key)) !== undefined,
    delete: (key: unknown): void => write(keyOf(key), undefined),
    keys: (): string[] => keysOf({ ...base, ...writes }).filter((key) => read(key) !== undefined),
  };

  const commit = (): string => {
    let list = "";
    for (const key in writes) {
      const json = writes[key];
      base[key] = json;
      list = appended(list, json === undefined ? `[${stringify(key)}]` : `[${stringify(key)},${stringify(json)}]`);
    }
    return `[${list}]`;
  };
  return { methods, commit };
}

function lengthOf(key: string, json: string | undefined): number {
  return json === undefined ? 0 : key.length + json.length + entryBytes;
}
