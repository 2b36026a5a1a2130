import { applyPatches, enablePatches } from "immer";
import { z } from "zod";
import { isJsonObject, type Json, jsonSchema } from "./json.js";

enablePatches();

export const patchSchema = z.object({
  op: z.enum(["add", "remove", "replace"]),
  path: z.array(z.union([z.string(), z.number()])),
  value: jsonSchema.optional(),
});
export type JsonPatch = z.infer<typeof patchSchema>;

/** A write as the log holds it: a whole `value`, or `patches` to the write at version `base`, or neither (deleted). */
export const storedWriteSchema = z.object({
  key: z.string(),
  item: z.string().optional(),
  value: jsonSchema.optional(),
  base: z.number().optional(),
  patches: z.array(patchSchema).optional(),
});
export type StoredWrite = z.infer<typeof storedWriteSchema>;

export function patched<T extends Json | object>(base: T, patches: readonly JsonPatch[]): T {
  return patches.length === 0 ? base : (applyPatches(base as object, patches) as T);
}

/** immer refuses to follow these names, so an object that has one is replaced whole. */
const reservedKeys = new Set(["__proto__", "constructor", "prototype"]);

/** The patches that turn `before` into `after`, the order of its keys included. */
export function patchesBetween(before: Json, after: Json, path: JsonPatch["path"] = []): JsonPatch[] {
  if (before === after) return [];
  if (Array.isArray(before) && Array.isArray(after)) return arrayPatches(before, after, path);
  if (isJsonObject(before) && isJsonObject(after)) {
    const oldKeys = Object.keys(before);
    const newKeys = Object.keys(after);
    const kept = oldKeys.filter((key) => Object.hasOwn(after, key));
    const patchable = kept.every((key, index) => key === newKeys[index]);
    if (patchable && ![...oldKeys, ...newKeys].some((key) => reservedKeys.has(key))) {
      const removed = oldKeys.filter((key) => !Object.hasOwn(after, key));
      return [
        ...removed.map((key): JsonPatch => ({ op: "remove", path: [...path, key] })),
        ...Object.entries(after).flatMap(([key, value]) =>
          memberPatches(Object.hasOwn(before, key) ? before[key] : undefined, value, [...path, key]),
        ),
      ];
    }
  }
  return [{ op: "replace", path, value: after }];
}

function memberPatches(before: Json | undefined, after: Json, path: JsonPatch["path"]): JsonPatch[] {
  return before === undefined ? [{ op: "add", path, value: after }] : patchesBetween(before, after, path);
}

/** Leaves out the common ends, so inserting or removing one element costs one patch. */
function arrayPatches(before: Json[], after: Json[], path: JsonPatch["path"]): JsonPatch[] {
  const same = (a: Json | undefined, b: Json | undefined) => a === b || JSON.stringify(a) === JSON.stringify(b);
  const shorter = Math.min(before.length, after.length);
  let tail = 0;
  while (before.length !== after.length && tail < shorter && same(before.at(-1 - tail), after.at(-1 - tail))) tail++;
  const oldHead = before.slice(0, before.length - tail);
  const newHead = after.slice(0, after.length - tail);
  return [
    ...newHead.flatMap((value, index) => memberPatches(oldHead[index], value, [...path, index])),
    ...oldHead.slice(newHead.length).map((): JsonPatch => ({ op: "remove", path: [...path, newHead.length] })),
  ];
}
