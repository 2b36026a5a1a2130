import { setImmediate as nextTurn } from "node:timers/promises";
import { type Measure, sideBySide, timed, withScratchEngine } from "../instruments.js";
import { heavyScene, takeTurn, Writer } from "../workload.js";

const chatCount = 10_000;
const inFlight = 32;
/** A prime, so that each chat is visited once, far from the one before. */
const stride = 3571;

async function heapBytes(): Promise<number> {
  await nextTurn();
  if (!globalThis.gc) throw new Error("Run with --expose-gc.");
  globalThis.gc();
  return process.memoryUsage().heapUsed;
}

/** Touching a chat is making it and playing a whole turn in it. */
export const measure: Measure = ({ quick }) =>
  withScratchEngine(async (engine) => {
    const writer = new Writer(50);
    const scene = await heavyScene(engine);
    const touch = (first: number, count: number) =>
      sideBySide(count, inFlight, async (index) =>
        takeTurn(await engine.chats.create({ ...scene, id: `${first + index}` }), writer),
      );
    await touch(0, chatCount / 10);
    const few = await heapBytes();
    await touch(chatCount / 10, chatCount * 0.9);
    const many = await heapBytes();
    const figures = {
      "memory-flatness": many / few,
      "heap-1000-chats-mb": few / 2 ** 20,
      "heap-10000-chats-mb": many / 2 ** 20,
    };
    if (quick) return figures;
    const ms = await timed(() =>
      sideBySide(chatCount, inFlight, async (index) =>
        takeTurn(await engine.chats.get(`${(index * stride) % chatCount}`), writer),
      ),
    );
    return { ...figures, "turns-per-second-10000-chats": (1000 * chatCount) / ms };
  });
