import { z } from "zod";

export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

/** For values that were parsed from JSON. It passes them through, so keys such as `__proto__` survive. */
export const jsonSchema = z.custom<Json>((value) => value !== undefined);

/** What `src/formats` needs to write a thing back as it came, unknown fields included. Nothing else reads it. */
export const foreignSchema = jsonSchema.optional();

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
