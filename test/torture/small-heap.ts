// Run with a small heap. Prints how each thing ends that would outgrow its share of it.
import { type LorelogError, openEngine } from "../../src/index.js";

const engine = await openEngine({ dataDir: process.argv[2] as string });
const textOf = (nth: number) => `${nth} ${"word ".repeat(380_000)}`;
const list = <Item>(length: number, item: (nth: number) => Item) => Array.from({ length }, (_, nth) => item(nth));
const bookOf = (count: number) => JSON.stringify({ entries: list(count, (uid) => ({ uid, content: textOf(uid) })) });
const chat = await engine.chats.create();

const attempts: Record<string, () => Promise<unknown>> = {
  "a book that fits": () => engine.lorebooks.import(bookOf(2)),
  "a book": () => engine.lorebooks.import(bookOf(8)),
  personas: async () => {
    for (let nth = 0; nth < 12; nth++)
      await engine.globals.savePersona(`p${nth}`, { name: "Tom", description: textOf(nth) });
  },
  "a long chat": async () => {
    for (let nth = 0; nth < 20; nth++) await chat.addMessage({ text: textOf(nth) });
  },
  "its fork": () => chat.fork(),
  "its last message": () => chat.messages({ last: 1 }),
};
const outcomes: Record<string, string> = {};
for (const [name, attempt] of Object.entries(attempts)) {
  outcomes[name] = await attempt().then(
    () => "done",
    ({ code, message }: LorelogError) => (/larger heap/.test(message) ? code : message),
  );
}
console.log(JSON.stringify(outcomes));
await engine.close();
