import { Sandbox } from "../../dist/workers/sandbox.js";
import { type Measure, percentile, sampleInTurn, sideBySide, spread, timed } from "../instruments.js";

const context = {
  seed: 1,
  now: 0,
  timeZone: "UTC",
  chat: { id: "bench", messageCount: 2, lastMessage: "Hi", lastUserMessage: "Hi", generationType: "normal" as const },
  cardNames: ["Mira"],
};

function run(sandbox: Sandbox, sources: string[]) {
  const items = sources.map((source, index) => ({
    id: `item-${index}`,
    source,
    blocks: [{ start: 2, end: source.length - 2, placeholders: [] }],
  }));
  return sandbox
    .forOwner("bench")
    .runMacros({ phase: "pre", items, store: new Map(), vars: new Map(), context })
    .then((outcome) => {
      for (const item of outcome.items) if (item.failure) throw new Error(item.failure.message);
    });
}

const smallMacros = Array.from({ length: 10 }, (_, index) =>
  index % 2
    ? `<% dice(2, 6) + ${index} %>`
    : `<% TAI.store.chat.set("k${index}", (TAI.store.chat.get("k${index}") ?? 0) + 1) %>`,
);
const busyMacro = (steps: number) => [
  `<% let sum = 0; for (let n = 0; n < ${steps}; n++) sum = (sum + n) % 977; print(sum) %>`,
];

export const measure: Measure = async ({ quick }) => {
  const [one, two] = [new Sandbox({ workers: 1 }), new Sandbox({ workers: 2 })];
  try {
    const { empty, phase } = await sampleInTurn(
      { rounds: quick ? 500 : 2000, warmUp: 200 },
      { empty: () => timed(() => run(two, [])), phase: () => timed(() => run(two, smallMacros)) },
    );
    const trialSteps = 2_000_000;
    const { trial } = await sampleInTurn(
      { rounds: 9, warmUp: 2 },
      { trial: () => timed(() => run(one, busyMacro(trialSteps))) },
    );
    const twentyMs = busyMacro(Math.round((trialSteps * 20) / (percentile(trial) - percentile(empty))));
    const batch = (sandbox: Sandbox) => () => timed(() => sideBySide(20, 4, () => run(sandbox, twentyMs)));
    const pool = await sampleInTurn({ rounds: 5, warmUp: 1 }, { one: batch(one), two: batch(two) });
    return {
      "macro-vs-trip": percentile(phase) / percentile(empty),
      "pool-scaling": percentile(pool.one) / percentile(pool.two),
      ...spread("empty-task", empty),
      ...spread("ten-macros", phase),
    };
  } finally {
    await Promise.all([one.close(), two.close()]);
  }
};
