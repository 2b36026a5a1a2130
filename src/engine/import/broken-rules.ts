import type { RegexScript } from "../../domain/regex-script.js";
import { cached } from "../../prompt/caches.js";
import { hasPlaceholderSyntax } from "../../prompt/placeholders/template.js";
import { scriptPattern, syntaxErrorOf } from "../../prompt/regex/pattern.js";

export interface BrokenRule {
  id: string;
  name: string;
  reason: string;
}

const faults = new WeakMap<RegexScript, { fault: string | undefined }>();

export function faultOf(script: RegexScript): string | undefined {
  return cached(faults, script, () => ({ fault: findFault(script) })).fault;
}

/** A pattern with placeholders is known only during a build, which reports it then. */
function findFault({ find, findPlaceholders }: RegexScript): string | undefined {
  if (findPlaceholders !== "ignored" && hasPlaceholderSyntax(find)) return undefined;
  // The engine's message quotes the pattern, and diagnostics show no text.
  const cause = syntaxErrorOf(scriptPattern(find))?.split(": ").at(-1);
  return cause === undefined ? undefined : `Its pattern is invalid (${cause}).`;
}

export function brokenRules(scripts: readonly RegexScript[]): BrokenRule[] {
  return scripts.flatMap((script) => {
    const reason = faultOf(script);
    return reason === undefined ? [] : { id: script.id, name: script.name, reason };
  });
}
