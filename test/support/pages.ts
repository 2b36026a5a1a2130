import { readFileSync } from "node:fs";

/** The code blocks of one language in a Markdown file, which is named from the repository's root. */
export function codeBlocks(page: string, language: string): string[] {
  const text = readFileSync(new URL(`../../${page}`, import.meta.url), "utf8");
  return [...text.matchAll(new RegExp(`^\`\`\`${language}\\r?\\n(.*?)^\`\`\``, "gms"))].map(([, code = ""]) => code);
}

/** What a block says that it prints: the comment behind each `console.log`. */
export function promisedOutput(code: string): string[] {
  return [...code.matchAll(/console\.log\(.*; \/\/ (.*?)\r?$/gm)].map(([, line = ""]) => line);
}
