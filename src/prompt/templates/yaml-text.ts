import { createRequire } from "node:module";
import { isJsonObject, type Json, type JsonObject } from "../../domain/json.js";
import { textBytes } from "../../domain/weight.js";
import { cached, textCache } from "../caches.js";
import type { Pacer } from "../pacer.js";

const require = createRequire(import.meta.url);
const written = textCache<string>(textBytes);
/** In characters of JSON. A larger object is written member by member. */
const chunkSize = 1000;
const deepestSplit = 8;

/** The lines of a value that lies `depth` objects deep, which decides how they are indented and folded. */
function linesOf(value: Json, json: string, depth: number, pacer: Pacer): string {
  const write = () => {
    pacer.charge(json.length / 2);
    let nested = value;
    for (let level = 0; level < depth; level++) nested = { a: nested };
    // Loaded here, as most chats never need it.
    const { stringify } = require("yaml") as typeof import("yaml");
    return stringify(nested, { blockQuote: "literal", aliasDuplicateObjects: false })
      .split("\n")
      .slice(depth)
      .join("\n");
  };
  return cached(written, depth + json, write, pacer);
}

function* members(object: JsonObject, depth: number, pacer: Pacer): Generator<string> {
  for (const [key, value] of Object.entries(object)) {
    const json = JSON.stringify([key, value]);
    if (json.length > chunkSize && isJsonObject(value) && depth < deepestSplit && /^.{0,100}$/.test(key)) {
      const head = linesOf({ [key]: { a: 0 } }, JSON.stringify([key, { a: 0 }]), depth, pacer);
      yield head.slice(0, head.indexOf("\n") + 1);
      yield* members(value, depth + 1, pacer);
    } else yield linesOf({ [key]: value }, json, depth, pacer);
  }
}

/** What the `yaml` package writes, in parts. A turn changes little of a large state, so most parts are known. */
export function yamlParts(value: Json, pacer: Pacer): Iterable<string> {
  if (isJsonObject(value) && Object.keys(value).length > 0) return members(value, 0, pacer);
  return [linesOf(value, JSON.stringify([value]), 0, pacer)];
}
