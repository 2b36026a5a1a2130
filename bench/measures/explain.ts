import { join } from "node:path";
import type { Engine } from "lorelog";
import { inScratchDir, type Measure, percentile, sampleInTurn, spread, timed, withEngine } from "../instruments.js";
import { chatFile, heavyScene, Writer } from "../workload.js";

/** Half of the messages, then generated turns, then the other half. Gives a sampler that explains each turn once. */
async function explainer(engine: Engine, length: number, turns: number): Promise<() => Promise<number>> {
  const lines = chatFile(length - turns).split("\n");
  const options = { ...(await heavyScene(engine)), id: "chat" };
  const chat = await engine.chats.import(lines.slice(0, 1 + Math.floor(lines.length / 2)).join("\n"), options);
  const writer = new Writer(30);
  const replies: string[] = [];
  for (let turn = 0; turn < turns; turn++) {
    const { message } = await (await chat.beginGeneration()).complete({ text: writer.replyText() });
    replies.push(message?.id ?? "");
  }
  await engine.chats.import(lines.join("\n"), options);
  const { messageCount } = await chat.info();
  if (messageCount !== length) throw new Error(`The chat has ${messageCount} messages, not ${length}.`);
  return () =>
    timed(async () => {
      const { turn } = await chat.replay.explain(replies.pop() ?? "");
      if (turn.approximate) throw new Error(turn.approximate);
    });
}

export const measure: Measure = ({ quick }) =>
  inScratchDir((dir) =>
    withEngine(join(dir, "short"), (shortEngine) =>
      withEngine(join(dir, "long"), async (longEngine) => {
        const plan = { rounds: quick ? 15 : 50, warmUp: 5 };
        const turns = plan.rounds + plan.warmUp;
        const { short, long } = await sampleInTurn(plan, {
          short: await explainer(shortEngine, 1000, turns),
          long: await explainer(longEngine, 100_000, turns),
        });
        return {
          "explain-flatness": percentile(long) / percentile(short),
          ...spread("explain-1000", short),
          ...spread("explain-100000", long),
        };
      }),
    ),
  );
