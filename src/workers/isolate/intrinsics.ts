// Taken before any author's code runs. An item may replace every built-in, and its result must still be sound, so
// what writes the result uses only these, operators, and objects without a prototype.

export const { parse, stringify } = JSON;
export const { create, defineProperty, keys: keysOf } = Object;
export const { apply, construct, deleteProperty } = Reflect;
export const { isArray } = Array;
export const { floor, imul } = Math;
export const { isSafeInteger } = Number;
export const toText = String;
export const realmGlobal = globalThis;
export const RealError = Error;
export const RealTypeError = TypeError;
const { slice } = String.prototype;

export function truncate(text: string, length: number): string {
  return text.length > length ? `${apply(slice, text, [0, length - 1])}…` : text;
}

/** Adds to the inside of a JSON array. */
export function appended(list: string, json: string): string {
  return list === "" ? json : `${list},${json}`;
}
