import { closest, distance } from "fastest-levenshtein";
import { z } from "zod";
import { LorelogError } from "../../../domain/errors.js";
import { isJsonObject } from "../../../domain/json.js";

const limits = { depth: 20, reportedProblems: 5, quoted: 80 };

export const textArgument = z.string().max(2_000_000);
export const nameArgument = z.string().trim().min(1, "must not be blank").max(1000);
export const bookNameArgument = nameArgument.describe("A name from world_book_list, spelled exactly.");

/** Models often write a number as text. Null and blank text are not numbers. */
export function numberIn(value: unknown): unknown {
  return typeof value === "string" && value.trim() !== "" && Number.isFinite(Number(value)) ? Number(value) : value;
}

export const uidArgument = z.preprocess(numberIn, z.int().min(0));

export function clampedArgument(most: number) {
  const clamp = (value: unknown) =>
    typeof value === "number" ? Math.min(most, Math.max(1, Math.floor(value))) : value;
  return z.preprocess((value) => clamp(numberIn(value)), z.int().min(1).max(most));
}

export function invalidArgument(message: string): LorelogError {
  return new LorelogError("invalid_argument", message);
}

export function quoted(text: string): string {
  return JSON.stringify(text.length > limits.quoted ? `${text.slice(0, limits.quoted)}…` : text);
}

/** Anything but an object counts as no arguments. The error says enough for a model to correct its call. */
export function parseToolArguments<Schema extends z.ZodObject>(schema: Schema, args: unknown): z.output<Schema> {
  const given = Object.entries(isJsonObject(args) ? args : {});
  if (given.length > 0) checkPlain(args, []);
  // Models fill the parameters that they do not need with null.
  const isLeftOut = (key: string) => Object.hasOwn(schema.shape, key) && !schema.shape[key].safeParse(null).success;
  const present = given.filter(([key, value]) => value !== null || !isLeftOut(key));
  const result = schema.safeParse(Object.fromEntries(present), { reportInput: true });
  if (result.success) return result.data;
  const problems = result.error.issues.slice(0, limits.reportedProblems).map((issue) => problemOf(issue, schema));
  throw invalidArgument(problems.join(" "));
}

function checkPlain(value: unknown, path: (string | number)[]): void {
  if (typeof value !== "object" || value === null) return;
  if (path.length > limits.depth) throw invalidArgument(`${path[0]} may nest at most ${limits.depth} levels deep.`);
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    path.push(key);
    if (key === "__proto__") throw invalidArgument(`${path.join(".")} is not allowed. Leave it out.`);
    checkPlain(Reflect.get(value, key), path);
    path.pop();
  }
}

function problemOf(issue: z.core.$ZodIssue, schema: z.ZodObject): string {
  const place = issue.path.join(".");
  if (issue.code !== "unrecognized_keys") {
    return issue.input === undefined ? `${place} is required.` : `${place}: ${issue.message}.`;
  }
  const known = keysAt(schema, issue.path);
  const unknown = issue.keys.slice(0, limits.reportedProblems).map((key) => {
    const nearest = known.length > 0 ? closest(key.slice(0, limits.quoted), known) : "";
    const isNear = key.length <= limits.quoted && distance(key, nearest) <= Math.max(2, key.length / 3);
    return isNear && nearest ? `${quoted(key)} (did you mean "${nearest}"?)` : quoted(key);
  });
  return `Unknown ${place ? `field in ${place}` : "parameter"}: ${unknown.join(", ")}. Known: ${known.join(", ") || "none"}.`;
}

function keysAt(schema: unknown, [key, ...rest]: readonly PropertyKey[]): string[] {
  const inner = schema instanceof z.ZodOptional ? schema.unwrap() : schema;
  if (!(inner instanceof z.ZodObject)) return [];
  return key === undefined ? Object.keys(inner.shape) : keysAt(inner.shape[String(key)], rest);
}
