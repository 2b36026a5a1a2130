import type { Engine } from "lorelog";
import { type Figures, type Measure, timed, withScratchEngine } from "../instruments.js";
import { book, chatFile, presetOf, Writer } from "../workload.js";

/** At scale 1: 3.4 MB, 1,900 `setvar`s and 120 regexes. Most of its text is in prompts that are switched off. */
function largePreset(scale: number): string {
  const writer = new Writer(70);
  const switches = Array.from({ length: 190 * scale }, (_, prompt) =>
    Array.from({ length: 10 }, (_, nth) => `{{setvar::v${prompt}_${nth}::on}}`).join(""),
  );
  const scripts = Array.from({ length: 120 * scale }, (_, index) => ({
    id: `regex-${index}`,
    findRegex: `/<tag${index}>.*?<\\/tag${index}>/gs`,
    replaceString: "",
    placement: [1, 2],
    promptOnly: true,
  }));
  const preset = JSON.parse(presetOf(switches, { extensions: { regex_scripts: scripts } }));
  for (let index = 0; index < 500 * scale; index++) {
    preset.prompts.push({ identifier: `spare-${index}`, content: writer.prose(100) });
  }
  return JSON.stringify(preset);
}

/** Each imports a file and builds a first prompt from it. */
const trials: Record<
  string,
  [file: (scale: number) => string, use: (engine: Engine, file: string) => Promise<unknown>]
> = {
  preset: [
    largePreset,
    async (engine, file) => {
      const { id } = await engine.presets.import(file);
      return (await engine.chats.import(chatFile(20), { preset: id })).previewPrompt();
    },
  ],
  book: [
    (scale) => book(5000 * scale),
    async (engine, file) => {
      const { id } = await engine.lorebooks.import(file);
      return (await engine.chats.import(chatFile(20), { books: [id] })).previewPrompt();
    },
  ],
  chat: [
    (scale) => chatFile(10_000 * scale),
    async (engine, file) => (await engine.chats.import(file)).previewPrompt(),
  ],
};

export const measure: Measure = async () => {
  const figures: Figures = {};
  await withScratchEngine(async (engine) => (await engine.chats.import(chatFile(20))).previewPrompt());
  for (const [name, [make, use]] of Object.entries(trials)) {
    for (const scale of [1, 10]) {
      const file = make(scale);
      await withScratchEngine(async (engine) => {
        const label = `import-${name}-x${scale}`;
        figures[`${label}-file-mb`] = file.length / 2 ** 20;
        globalThis.gc?.();
        const before = process.memoryUsage().heapUsed;
        figures[`${label}-ms`] = await timed(() => use(engine, file));
        globalThis.gc?.();
        figures[`${label}-kept-mb`] = (process.memoryUsage().heapUsed - before) / 2 ** 20;
      });
    }
  }
  return { ...figures, "import-peak-rss-mb": process.resourceUsage().maxRSS / 1024 };
};
