import { apply, construct, defineProperty } from "./intrinsics.js";

// The process runs in UTC and its threads serve many chats, so the chat's zone is laid over Date and Intl here.
// A "wall" time is a local time, counted as if it were UTC.

const RealDate = Date;
const RealFormat = Intl.DateTimeFormat;
const { getTime, setTime } = Date.prototype;
const realParse = Date.parse;
const dayMs = 86_400_000;
const clock: { now: number; timeZone: string; offsets?: Intl.DateTimeFormat } = { now: 0, timeZone: "UTC" };

type Methods = Record<string, (this: unknown, ...given: unknown[]) => unknown>;

export function setClock(now: number, timeZone: string): void {
  clock.now = now;
  clock.timeZone = timeZone;
}

export function installClock(): void {
  zoneDateFields();
  zoneDateTexts();
  replaceConstructor(globalThis, "Date", function ZonedDate(...given: unknown[]) {
    return new.target ? construct(RealDate, [instantOf(given)], new.target) : new RealDate(clock.now).toString();
  });
  Object.assign(Date, { now: () => clock.now, parse: parseZoned, UTC: RealDate.UTC });
  zoneFormats();
}

/** `TAI.time`. */
export function timeOfDay(): Record<string, number | string> {
  const offset = offsetAt(clock.now);
  const wall = new RealDate(clock.now + offset);
  return {
    hour: wall.getUTCHours(),
    minute: wall.getUTCMinutes(),
    day: wall.getUTCDate(),
    month: wall.getUTCMonth() + 1,
    year: wall.getUTCFullYear(),
    weekday: `${["Sun", "Mon", "Tues", "Wednes", "Thurs", "Fri", "Satur"][wall.getUTCDay()]}day`,
    iso: wall.toISOString().slice(0, -5) + offsetText(offset, ":"),
  };
}

function offsetAt(instant: number): number {
  if (clock.timeZone === "UTC" || !(Math.abs(instant) <= 8.64e15)) return 0;
  clock.offsets ??= new RealFormat("en-US", { timeZone: clock.timeZone, timeZoneName: "longOffset" });
  const [, sign, hours = 0, minutes = 0, seconds = 0] =
    /GMT(?:([-+−])(\d+):(\d+)(?::(\d+))?)?/.exec(clock.offsets.format(instant)) ?? [];
  return (sign === "+" ? 1000 : -1000) * (+hours * 3600 + +minutes * 60 + +seconds);
}

function offsetText(offset: number, separator: string): string {
  const digits = new RealDate(Math.abs(offset)).toISOString().slice(11, 16);
  return (offset < 0 ? "-" : "+") + digits.replace(":", separator);
}

function wallOf(date: unknown): Date {
  const instant: number = apply(getTime, date, []);
  return new RealDate(instant + offsetAt(instant));
}

/** As the standard has it, a skipped or repeated time takes the offset from before the change. */
function fromWall(wall: number): number {
  const before = offsetAt(wall - dayMs);
  const after = offsetAt(wall + dayMs);
  return offsetAt(wall - before) !== before && offsetAt(wall - after) === after ? wall - after : wall - before;
}

function instantOf(given: unknown[]): unknown {
  if (given.length === 0) return clock.now;
  if (given.length > 1) return fromWall(apply(RealDate.UTC, undefined, given));
  return typeof given[0] === "string" ? parseZoned(given[0]) : given[0];
}

function parseZoned(value: unknown): number {
  const text = String(value).trim();
  const isoDate = /^([-+]\d\d)?\d{4}(-\d\d){0,2}$/;
  const ownZone = /\dZ|\b(Z|UTC?|GMT|[ECMP][SD]T)\b|:\d\d(\.\d+)?\s*([AP]M\s*)?[-+]\d/i;
  return isoDate.test(text) || ownZone.test(text) ? realParse(text) : fromWall(realParse(text));
}

function zoneDateFields(): void {
  const methods = RealDate.prototype as unknown as Methods;
  for (const field of ["FullYear", "Year", "Month", "Date", "Day", "Hours", "Minutes", "Seconds"]) {
    const get = methods[`get${field}`];
    const set = methods[`set${field}`];
    if (get) {
      methods[`get${field}`] = function () {
        return apply(get, wallOf(this), []);
      };
    }
    if (set) {
      methods[`set${field}`] = function (...given) {
        return apply(setTime, this, [fromWall(apply(set, wallOf(this), given) as number)]);
      };
    }
  }
  methods.getTimezoneOffset = function () {
    return (apply(getTime, this, []) - wallOf(this).getTime()) / 60_000;
  };
}

function zoneDateTexts(): void {
  const methods = RealDate.prototype as unknown as Methods;
  for (const name of ["String", "DateString", "TimeString"]) {
    const plain = methods[`to${name}`];
    const localised = methods[`toLocale${name}`];
    if (!plain || !localised) continue;
    methods[`to${name}`] = function () {
      const instant: number = apply(getTime, this, []);
      return String(apply(plain, wallOf(this), [])).replace(/GMT.*/, () => zoneText(instant));
    };
    methods[`toLocale${name}`] = function (locales, options) {
      return apply(localised, this, [locales, zoned(options)]);
    };
  }
}

function zoneText(instant: number): string {
  const parts = new RealFormat("en-US", { timeZone: clock.timeZone, timeZoneName: "long" }).formatToParts(instant);
  return `GMT${offsetText(offsetAt(instant), "")} (${parts.at(-1)?.value})`;
}

function zoneFormats(): void {
  const { prototype } = RealFormat;
  const { formatToParts } = prototype;
  const boundFormat = Object.getOwnPropertyDescriptor(prototype, "format")?.get as () => (date: unknown) => string;
  // Without a date, these two would read the real clock.
  defineProperty(prototype, "format", {
    get() {
      const format = apply(boundFormat, this, []);
      return (date: unknown = clock.now) => format(date);
    },
  });
  prototype.formatToParts = function (date = clock.now) {
    return apply(formatToParts, this, [date]);
  };
  replaceConstructor(Intl, "DateTimeFormat", function ZonedFormat(locales: unknown, options: unknown) {
    return construct(RealFormat, [locales, zoned(options)], new.target ?? RealFormat);
  });
  Intl.DateTimeFormat.supportedLocalesOf = RealFormat.supportedLocalesOf;
}

function zoned(options: unknown): Intl.DateTimeFormatOptions {
  const given: Intl.DateTimeFormatOptions = { ...(options as object) };
  return { ...given, timeZone: given.timeZone ?? clock.timeZone };
}

/** Leaves no path to the real constructor. */
function replaceConstructor(holder: object, name: string, replacement: object): void {
  const { prototype } = Reflect.get(holder, name);
  Object.defineProperties(replacement, { prototype: { value: prototype }, name: { value: name } });
  prototype.constructor = replacement;
  Reflect.set(holder, name, replacement);
}
