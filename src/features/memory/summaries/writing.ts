import { LorelogError } from "../../../domain/errors.js";
import type { ModelRun } from "../../../domain/generation.js";
import type { MemorySettings } from "../../../domain/memory.js";
import { defaultReasoningMarks } from "../../../domain/reasoning.js";
import type { Model } from "../../../llm/model.js";
import { readModel } from "../../../llm/reading.js";
import { loadTokenizer } from "../../../prompt/tokenizer.js";

/** A summary is asked to take this share of the budget, and is cut at twice that. */
const share = 1 / 5;
const wordsPerToken = 0.7;

export function summaryLength({ summaryTokens }: MemorySettings): { asked: number; most: number } {
  const asked = Math.min(Math.floor(summaryTokens * share), 800);
  return { asked, most: 2 * asked };
}

/** Asks a model for a summary of the text. */
export async function writeSummary(model: Model, settings: MemorySettings, text: string, signal: AbortSignal) {
  const { asked, most } = summaryLength(settings);
  const instruction = settings.summaryPrompt.replaceAll("{{words}}", String(Math.floor(asked * wordsPerToken)));
  const messages = [
    { role: "system", content: instruction },
    { role: "user", content: text },
  ] as const;
  const run: ModelRun = {};
  let said = "";
  await readModel(model, { messages, maxResponse: most, samplers: {}, signal }, (chunk) => {
    if (chunk.type === "text") said += chunk.text;
    if (chunk.type === "receipt")
      Object.assign(run, { model: chunk.model ?? run.model, usage: chunk.usage ?? run.usage });
    if (chunk.type === "finish" && chunk.reason === "content_filter")
      throw new LorelogError("model_refused", "The model refused to write a summary.");
  });
  const summary = await within(withoutReasoning(said).trim(), most);
  if (!summary.text) throw new LorelogError("model_failed", "The model's summary was empty.");
  return { ...summary, run };
}

function withoutReasoning(said: string): string {
  const mark = defaultReasoningMarks.find(({ open }) => said.trimStart().startsWith(open));
  if (!mark) return said;
  const end = said.indexOf(mark.close);
  return end < 0 ? "" : said.slice(end + mark.close.length);
}

/** A model may ignore its limit, and a merge must always make the whole shorter. */
async function within(whole: string, most: number): Promise<{ text: string; tokens: number }> {
  const { count } = await loadTokenizer();
  for (let text = whole.slice(0, most * 8); ; ) {
    const tokens = count(text);
    if (tokens <= most) return { text, tokens };
    const start = text.slice(0, Math.floor((text.length * most) / tokens) - 1).replace(/[\uD800-\uDBFF]$/, "");
    const sentences = /^.*[.!?。！？]/s.exec(start)?.[0] ?? "";
    text = sentences.length > start.length / 2 ? sentences : start;
  }
}
