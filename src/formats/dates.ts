import type { Json } from "../domain/json.js";
import { numberOf } from "./fields.js";

const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
/** 2024-03-01T09:00:00.000Z */
const ISO = /^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?$/;
/** 2024-3-1 @09h 00m 00s 123ms, with or without the spaces and the milliseconds */
const STAMPED = /^(\d{4})-(\d\d?)-(\d\d?) ?@(\d\d?)h ?(\d\d?)m ?(\d\d?)s(?: ?(\d{1,3})ms)?$/;
/** March 1, 2024 9:00am */
const SPOKEN = /^([a-z]{3})[a-z]* (\d\d?), (\d{4}),? (\d\d?):(\d\d)(?::(\d\d))?\s?([ap]m)?$/i;

function parse(text: string): number | undefined {
  const iso = ISO.exec(text);
  if (iso) return Date.parse(iso[1] || text.length === 10 ? text : `${text.replace(" ", "T")}Z`);

  const stamped = STAMPED.exec(text);
  if (stamped) {
    const [year = 0, month = 1, ...rest] = stamped.slice(1).map((part) => Number(part ?? 0));
    return Date.UTC(year, month - 1, ...rest);
  }

  const [, name = "", day, year, hour, minute, second = 0, half] = SPOKEN.exec(text) ?? [];
  const month = MONTHS.indexOf(name.toLowerCase());
  if (month === -1) return numberOf(text);
  const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === "pm" ? 12 : 0) : Number(hour);
  return Date.UTC(Number(year), month, Number(day), hours, Number(minute), Number(second));
}

/** Milliseconds since 1970, from any spelling that SillyTavern has written. A time without a zone is taken as UTC. */
export function timeOf(date: Json | undefined): number | undefined {
  const time = typeof date === "string" ? parse(date.trim()) : numberOf(date);
  return time === undefined ? undefined : numberOf(new Date(time).getTime());
}

export function dateOf(time: number | undefined): string | undefined {
  return time === undefined ? undefined : (new Date(time).toJSON() ?? undefined);
}
