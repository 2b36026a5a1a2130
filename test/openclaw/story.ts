/** One entry of a preset: its id, its text or `marker`, and other fields. */
export type Entry = [id: string, text: string | typeof marker, fields?: object];
export const marker = Symbol("marker");

export function presetOf(entries: Entry[], fields: object = {}): string {
  const prompts = entries.map(([identifier, text, more]) => ({
    identifier,
    name: identifier,
    role: "system",
    ...(text === marker ? { marker: true } : { content: text }),
    ...more,
  }));
  const order = entries.map(([identifier]) => ({ identifier, enabled: true }));
  return JSON.stringify({ prompts, prompt_order: order, ...fields });
}

export const atDepth = (depth: number) => ({ injection_position: 1, injection_depth: depth });

export function rules(...scripts: [find: string, replace: string, placement: number[]][]): object {
  const regex_scripts = scripts.map(([findRegex, replaceString, placement], n) => ({
    id: `rule-${n}`,
    findRegex,
    replaceString,
    placement,
    promptOnly: true,
  }));
  return { extensions: { regex_scripts } };
}

export const counter = `<% const n = (TAI.store.chat.get("turn") ?? 0) + 1; TAI.store.chat.set("turn", n); print("TURN " + n) %>`;

/** A prompt in every place, with settings that would reshape or cut the history of an ordinary chat. */
export const story = presetOf(
  [
    ["main", "TOP {{char}} meets {{user}}"],
    ["worldInfoBefore", marker],
    ["charDescription", marker],
    ["before", "BEFORE"],
    ["primer", "PRIMER", { role: "assistant" }],
    ["chatHistory", marker],
    ["count", counter],
    ["closing", "CLOSING", { role: "user" }],
    ["prefill", "PREFILL", { role: "assistant" }],
    ["deep", "DEPTH 2", atDepth(2)],
    ["near", "DEPTH 1", atDepth(1)],
    ["last", "DEPTH 0", atDepth(0)],
  ],
  { openai_max_context: 50, squash_system_messages: true, ...rules(["/apple/g", "pear", [1, 2]]) },
);

export const workspaceFiles = {
  "IDENTITY.md": "# Who am I?\n\n- **Name:** Mira\n- **Creature:** keeper",
  "SOUL.md": "Dry as salt.",
  "USER.md": "- **Name:** Tom",
};

/** Its post-gen macro ends each reply with a bang. */
export const shouting = presetOf([
  ["main", `OTHER {{char}}<%% for (const block of TAI.generated.blocks) block.text = block.text.replace(".", "!") %%>`],
]);
