import type { ImportReport } from "../domain/import-report.js";
import type { Json } from "../domain/json.js";

/** Whether a file's `<% %>` blocks run. One with EJS-only tags was written for a SillyTavern extension. */
export function decideScripts(json: Json, choice: boolean | undefined, report: ImportReport): boolean {
  const text = JSON.stringify(json);
  const isEjs = /<%[=_-]/.test(text);
  const scripts = choice ?? !isEjs;
  if (!text.includes("<%")) return scripts;
  if (scripts) report.applied.push({ name: "<% %> macros", detail: "they run in the sandbox" });
  else if (isEjs) report.kept.push({ name: "EJS tags", detail: "written for a SillyTavern extension; they stay text" });
  else report.kept.push({ name: "<% %> macros", detail: "scripts were turned off, so they stay text" });
  return scripts;
}
