import { readFile } from "node:fs/promises";
import { join } from "node:path";

export interface Workspace {
  persona: { name: string; description: string };
  /** A character card, as a file. */
  card: string;
}

/** `- **Name:** Mira`, with the value on that line or indented on the next. The template's `_(hints)_` are no names. */
function nameIn(markdown: string): string | undefined {
  const field = /^[-*_ \t]*name[*_]*:[*_ \t]*(?:\r?\n[ \t]+(?![-*] ))?(.*)/im.exec(markdown)?.[1] ?? "";
  const name = field
    .replace(/\p{Cc}|[*`]/gu, "")
    .trim()
    .slice(0, 200);
  return /^(_?\(|$)/.test(name) ? undefined : name;
}

export async function readWorkspace(dir: string | undefined, agent: string): Promise<Workspace> {
  const read = async (file: string) => {
    try {
      return dir === undefined ? "" : new TextDecoder().decode(await readFile(join(dir, file))).trim();
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "ENOENT") return "";
      throw error;
    }
  };
  const [user, identity, soul] = await Promise.all([read("USER.md"), read("IDENTITY.md"), read("SOUL.md")]);
  const data = { name: nameIn(identity) ?? agent, description: identity, personality: soul };
  return {
    persona: { name: nameIn(user) ?? "User", description: user },
    card: JSON.stringify({ spec: "chara_card_v2", spec_version: "2.0", data }),
  };
}
