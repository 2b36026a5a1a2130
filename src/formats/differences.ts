import { isJsonObject, type Json, type JsonObject } from "../domain/json.js";
import { cyrb53 } from "./hash.js";

/**
 * One way in which a file differed from what we would write:
 * - `key`: it lacked the field
 * - `[key, value]`: it had this value
 * - `[key, "text", text, mark]`: it had this text where ours had that mark
 * - `[key, "prefix", text]`: it had this text in front of ours
 * - `[key, "in", differences]`: the object or list there differed
 * - `["", "order", ranks]`: its keys came in this order, given as ranks among the sorted keys
 */
export type Difference =
  | string
  | [string, Json]
  | [string, "text", string, number]
  | [string, "prefix", string]
  | [string, "in", Difference[]]
  | ["", "order", number[]];

type Container = JsonObject | Json[];

/** Below this, a text is cheaper to copy than to refer to. */
const LONG_TEXT = 32;

const isContainer = (value: Json | undefined): value is Container => typeof value === "object" && value !== null;
const markOf = (text: string) => cyrb53(text) % 1e9;

function fieldOf(container: Container, key: string): Json | undefined {
  return Object.hasOwn(container, key) ? (container as JsonObject)[key] : undefined;
}

export function differencesOf(ours: Container, theirs: Container, withKeyOrder = false): Difference[] {
  const differences: Difference[] = [];
  for (const key of Object.keys(ours)) if (!Object.hasOwn(theirs, key)) differences.push(key);
  for (const key of Object.keys(theirs)) {
    const difference = differenceAt(key, fieldOf(ours, key), fieldOf(theirs, key) ?? null, withKeyOrder);
    if (difference) differences.push(difference);
  }
  if (withKeyOrder && !isInOrder(ours, theirs)) {
    const ranks = new Map(sortedKeys(theirs).map((key, rank) => [key, rank]));
    differences.push(["", "order", Object.keys(theirs).map((key) => ranks.get(key) ?? 0)]);
  }
  return differences;
}

function differenceAt(key: string, ours: Json | undefined, theirs: Json, withOrder: boolean): Difference | undefined {
  if (ours === theirs) return undefined;
  if (typeof ours === "string" && typeof theirs === "string") {
    const isPrefixed = ours.length >= LONG_TEXT && theirs.endsWith(ours);
    return isPrefixed ? [key, "prefix", theirs.slice(0, -ours.length)] : [key, "text", theirs, markOf(ours)];
  }
  const areObjects = isJsonObject(ours) && isJsonObject(theirs);
  const areAlignedLists = Array.isArray(ours) && Array.isArray(theirs) && ours.length === theirs.length;
  if (!areObjects && !areAlignedLists) return [key, theirs];
  const inner = differencesOf(ours as Container, theirs as Container, withOrder);
  return inner.length > 0 ? [key, "in", inner] : undefined;
}

const sortedKeys = (container: Container) => Object.keys(container).sort();

/** Whether applying the other differences already leaves the keys in their order. */
function isInOrder(ours: Container, theirs: Container): boolean {
  const keys = Object.keys(theirs);
  const shared = Object.keys(ours).filter((key) => Object.hasOwn(theirs, key));
  return shared.every((key, index) => keys[index] === key);
}

const isNested = (difference: Difference): difference is [string, "in", Difference[]] =>
  typeof difference !== "string" && difference.length === 3 && difference[1] === "in";

/** The differences that can be taken or left one by one. */
export function leavesOf(differences: readonly Difference[]): Difference[] {
  return differences.flatMap((difference) => (isNested(difference) ? leavesOf(difference[2]) : [difference]));
}

/** A copy of `ours` with the differences, or only the chosen leaves, applied. */
export function withDifferences<T extends Container>(
  ours: T,
  differences: readonly Difference[],
  chosen?: ReadonlySet<Difference>,
): T {
  let fields = new Map(Object.entries(ours));
  for (const difference of differences) {
    if (chosen && !isNested(difference) && !chosen.has(difference)) continue;
    if (typeof difference === "string") fields.delete(difference);
    else if (difference.length === 3 && difference[1] === "order") fields = reordered(fields, difference[2]);
    else {
      const value = changed(fields.get(difference[0]), difference, chosen);
      if (value !== undefined) fields.set(difference[0], value);
    }
  }
  return (Array.isArray(ours) ? [...fields.values()].slice(0, ours.length) : Object.fromEntries(fields)) as T;
}

function changed(
  ours: Json | undefined,
  difference: Exclude<Difference, string>,
  chosen: ReadonlySet<Difference> | undefined,
): Json | undefined {
  if (difference.length === 2) return difference[1];
  if (difference[1] === "in") return isContainer(ours) ? withDifferences(ours, difference[2], chosen) : ours;
  if (typeof ours !== "string") return ours;
  if (difference[1] === "prefix") return difference[2] + ours;
  // The mark keeps an outdated copy of a text from outliving an edit.
  return difference[1] === "text" && difference[3] === markOf(ours) ? difference[2] : ours;
}

function reordered(fields: Map<string, Json>, ranks: readonly number[]): Map<string, Json> {
  if (fields.size !== ranks.length) return fields;
  const sorted = [...fields].sort(([a], [b]) => (a < b ? -1 : 1));
  return new Map(ranks.flatMap((rank) => sorted.slice(rank, rank + 1)));
}
