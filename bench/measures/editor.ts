import type { Proposal } from "lorelog";
import { type Measure, percentile, sampleInTurn, timed, withScratchEngine } from "../instruments.js";

const entryCount = 5000;
const words = "The harbour Salt duke rain lantern of and rope Tide market gull ledger in a winter".split(" ");
const phrases = { absent: "silver key", everywhere: "lantern" };

function entryOf(uid: number) {
  const content = Array.from(
    { length: 100 },
    (_, index) => words[((uid * 31 + index * index + index) % 17) % words.length],
  );
  return {
    uid,
    comment: `Place ${uid}`,
    key: [`place${uid}`, `town${uid}`],
    order: uid % 97,
    content: `${content.join(" ")} lantern.`,
  };
}

export const measure: Measure = () => {
  return withScratchEngine(async (engine) => {
    const entries = Array.from({ length: entryCount }, (_, uid) => entryOf(uid));
    await engine.lorebooks.import(JSON.stringify({ entries: { ...entries } }), { name: "World" });
    const editor = engine.editorContext();
    const call = (name: string, args: object) => editor.call({ name, args: { book_name: "World", ...args } });

    const texts = JSON.parse(
      JSON.stringify(entries.flatMap(({ comment, key, content }) => [comment, ...key, content])),
    );
    const samples = await sampleInTurn(
      { rounds: 200, warmUp: 10 },
      {
        pass: () => timed(() => texts.filter((text: string) => text.toLowerCase().includes(phrases.absent))),
        absent: () => timed(() => call("lorebook_query", { text: phrases.absent })),
        everywhere: () => timed(() => call("lorebook_query", { text: phrases.everywhere })),
      },
    );

    const proposal = await call("lorebook_str_replace_in_entry", { uid: 2500, old_str: "lantern.", new_str: "lamp." });
    await editor.apply(proposal as Proposal);
    let appended = 0;
    for await (const { type, data } of engine.events())
      if (type === "lorebook.edited") appended += JSON.stringify(data).length;

    const passes = (name: keyof typeof phrases) => percentile(samples[name]) / percentile(samples.pass);
    return {
      "query-no-hit-vs-pass": passes("absent"),
      "query-all-hit-vs-pass": passes("everywhere"),
      "edit-vs-entry": appended / JSON.stringify(entryOf(2500)).length,
    };
  });
};
