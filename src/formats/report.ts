import type { ImportNote, ImportReport } from "../domain/import-report.js";
import type { Json } from "../domain/json.js";
import type { Fields } from "./fields.js";

export interface Read<T> {
  value: T;
  report: ImportReport;
}

export const READ_AS_NUMBER = "its position or depth is written as text; it is read as a number, unlike in SillyTavern";

export const emptyReport = (): ImportReport => ({ applied: [], kept: [], skipped: [] });

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${count} ${count === 1 ? one : many}`;
}

export function saysSomething(value: Json | undefined): boolean {
  return typeof value === "object" && value !== null ? Object.keys(value).length > 0 : Boolean(value);
}

/** One note for all the names, or none when there are none. */
export function noteOn(names: readonly string[], detail: string): ImportNote[] {
  return names.length > 0 ? [{ name: names.join(", "), detail }] : [];
}

/** Names the fields that hold something and that are not among those `used`. */
export function otherFields(source: Fields, used: readonly string[], detail: string): ImportNote[] {
  const names = source.keys().filter((key) => !used.includes(key) && saysSomething(source.get(key)));
  return noteOn(names, detail);
}

export function otherExtensions(source: Fields, used: readonly string[]): ImportNote[] {
  return otherFields(source.object("extensions"), used, "data of other extensions");
}
