/** Each generation adds one to the variable `turn`, and sets `edition`. */
export function countingPreset(edition: number): string {
  const prompts = [
    {
      identifier: "main",
      system_prompt: true,
      role: "system",
      content: `{{incvar::turn}}{{setvar::edition::${edition}}}`,
    },
    { identifier: "chatHistory", system_prompt: true, marker: true },
  ];
  const order = prompts.map(({ identifier }) => ({ identifier, enabled: true }));
  return JSON.stringify({ prompts, prompt_order: [{ character_id: 100001, order }] });
}
