import { readFileSync } from "node:fs";

/**
 * A compiled module of `../isolate` and all that it imports, as one script whose value is the export `name`.
 * A script, unlike a module, is compiled once and then run in any number of contexts. The modules share one scope,
 * so they import only each other and never rename an import; a name used twice is a syntax error.
 */
export function runtimeSource(file: string, name: string): string {
  const linked = new Set<string>();
  const link = (specifier: string): string => {
    if (linked.has(specifier)) return "";
    linked.add(specifier);
    return readFileSync(new URL(`../isolate/${specifier}`, import.meta.url), "utf8")
      .replace(/^export /gm, "")
      .replace(/^import [^;]* from "\.\/(.+)";/gm, (_, imported: string) => link(imported));
  };
  return `(() => { "use strict"; {\n${link(file)}\nreturn ${name}; } })()`;
}
