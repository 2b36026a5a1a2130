import { join } from "node:path";
import type { Engine } from "lorelog";
import {
  inScratchDir,
  type Measure,
  percentile,
  sampleInTurn,
  spread,
  timed,
  withEngine,
  withScratchEngine,
} from "../instruments.js";
import { heavyChat, takeTurn, Writer } from "../workload.js";

/** Adds users' messages to the end of a bundle, as adding them one by one would take minutes. */
function lengthened(bundle: string, count: number, writer: Writer): string[] {
  const lines = bundle.trimEnd().split("\n");
  const end = JSON.parse(lines.pop() ?? "");
  const { stream, version, time } = JSON.parse(lines.at(-1) ?? "");
  for (let n = 1; n <= count; n++) {
    const data = { message: { id: `later-${n}`, role: "user", name: "Tom", swipes: [writer.userText()] } };
    const event = { line: "event", stream, version: version + n, time, type: "message.added", schema: 1, data };
    lines.push(JSON.stringify(event));
  }
  return [...lines, JSON.stringify({ ...end, events: end.events + count })];
}

/** Half of the messages, then generated turns, then the other half. Gives a sampler that explains each turn once. */
async function explainer(engine: Engine, length: number, turns: number): Promise<() => Promise<number>> {
  const writer = new Writer(30);
  const replies: string[] = [];
  const firstHalf = await withScratchEngine(async (scratch) => {
    const half = await heavyChat(scratch, length / 2 - turns, {}, "chat");
    for (let turn = 0; turn < turns; turn++) {
      await takeTurn(half, writer);
      replies.push((await half.messages({ last: 1 }))[0]?.id ?? "");
    }
    return half.replay.bundle();
  });
  await engine.operations.importLog(lengthened(firstHalf, length / 2 - turns, writer));
  const chat = await engine.chats.get("chat");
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
