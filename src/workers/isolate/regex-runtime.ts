import type { RegexMatch } from "../../domain/script-runner.js";
import type { RegexFault, RegexJob, RegexReply, RegexRequest, RegexResult, ReplacementStep } from "../protocol.js";

export interface RegexRun extends RegexReply {
  /** How much more the results may outgrow their texts. */
  room: number;
}

const maxCachedPatterns = 8192;
const maxCachedLength = 500_000;
/** What a match, and each of its groups, counts beyond its text. */
const matchOverhead = 8;

/** A string is why the pattern is invalid. */
const compiled = new Map<string, RegExp | string>();
let cachedLength = 0;
let room = 0;

/** A `RegexRequest` in and a `RegexRun` out, as JSON. Throws a RangeError when the results outgrow `maxGrowth`. */
export function runRegexJobs(requestJson: string, maxGrowth: number): string {
  const request: RegexRequest = JSON.parse(requestJson);
  const faults: RegexFault[] = [];
  const regexes = request.patterns.map((given, pattern) => {
    const regex = given ? compile(given[0], given[1]) : undefined;
    if (typeof regex !== "string") return regex;
    faults.push({ pattern, cause: "invalid", detail: regex });
    return undefined;
  });
  room = maxGrowth;
  const results = request.jobs.map((job) => runJob(job, regexes));
  return JSON.stringify({ results, faults, room } satisfies RegexRun);
}

function compile(source: string, flags: string): RegExp | string {
  const key = `${flags.length}/${flags}${source}`;
  let regex = compiled.get(key);
  if (regex !== undefined) return regex;
  try {
    regex = new RegExp(source, flags);
  } catch (error) {
    regex = String(error).split(": ").slice(-1).join("").slice(0, 200);
  }
  cachedLength += key.length;
  if (compiled.size >= maxCachedPatterns || cachedLength > maxCachedLength) {
    compiled.clear();
    cachedLength = key.length;
  }
  compiled.set(key, regex);
  return regex;
}

function runJob(job: RegexJob, regexes: (RegExp | undefined)[]): RegexResult {
  if (job.kind === "search") return search(job.text, regexes[job.pattern]);
  if (job.kind === "rewrite")
    return job.steps.reduce((text, step) => rewrite(text, regexes[step.pattern], step), job.text);
  return job.patterns.map((pattern) => {
    const regex = regexes[pattern];
    return regex !== undefined && job.text.search(regex) >= 0;
  });
}

/** The matches that `String.replace` would visit. */
function matchesOf(text: string, regex: RegExp | undefined): Iterable<RegExpExecArray> {
  if (!regex) return [];
  regex.lastIndex = 0;
  if (regex.global) return text.matchAll(regex);
  const match = regex.exec(text);
  return match ? [match] : [];
}

function rewrite(text: string, regex: RegExp | undefined, { replacement, trim }: ReplacementStep): string {
  let result = "";
  let end = 0;
  for (const match of matchesOf(text, regex)) {
    result += text.slice(end, match.index);
    end = match.index + match[0].length;
    room += match[0].length;
    for (const part of replacement) {
      const inserted = typeof part === "string" ? part : trimmed(groupOf(match, part.group), trim);
      spend(inserted.length);
      result += inserted;
    }
  }
  return result + text.slice(end);
}

function groupOf(match: RegExpExecArray, group: number | string): string {
  return (typeof group === "number" ? match[group] : match.groups?.[group]) ?? "";
}

function trimmed(group: string, trim: string[]): string {
  return trim.reduce((text, unwanted) => text.replaceAll(unwanted, ""), group);
}

function search(text: string, regex: RegExp | undefined): RegexMatch[] {
  // The text may come back whole as a match, a group and a named group without being called growth.
  let free = 3 * text.length;
  return Array.from(matchesOf(text, regex), (match) => {
    const groups = Array.from(match, (group) => group ?? "");
    const named = Object.entries(match.groups ?? {}).map(([name, group]) => [name, group ?? ""]);
    const texts = [...groups, ...named.flat()];
    const length = texts.reduce((sum, each) => sum + each.length, 0);
    spend(Math.max(0, length - free) + matchOverhead * (texts.length + 1));
    free = Math.max(0, free - length);
    return { index: match.index, groups, named: Object.fromEntries(named) };
  });
}

function spend(length: number): void {
  room -= length;
  if (room < 0) throw new RangeError("The result is too long");
}
