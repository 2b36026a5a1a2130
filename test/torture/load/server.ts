// The service under trial, with its default limits. Each message from the parent is answered with the readings since the last.
import { readFileSync } from "node:fs";
import { getHeapStatistics } from "node:v8";
import { openEngine } from "../../../src/index.js";
import { startServer } from "../../../src/server/index.js";
import { BlockProfiler, type Span } from "./profile.js";

export interface Readings {
  /** The longest time between two turns of the event loop. */
  blockMs: number;
  /** The most CPU time of the main thread between two turns, which leaves out the waits for a core. Linux only. */
  blockCpuMs: number;
  /** All the CPU time of the main thread. Linux only. */
  cpuMs: number;
  heapMb: number;
  rssMb: number;
  /** What the main thread did in the longest block, if that was long and it is being profiled. */
  stacks?: string[];
}

export interface Started {
  url: string;
  secret: string;
}

const [dataDir = "", mock = "", port, profileOverMs] = process.argv.slice(2);
const atMock = { baseUrl: mock, minIntervalMs: 0 };
const engine = await openEngine({
  dataDir,
  connections: { mock: { model: "mock", baseUrl: `${mock}/v1` } },
  search: { provider: "searxng", providers: { searxng: atMock, ddg: atMock, brave: atMock }, allow: ["127.0.0.1"] },
});
const { secret } = await engine.tokens.create({ administrator: true });
const { url } = await startServer(engine, { port: Number(port) });
const profiler = Number(profileOverMs) > 0 ? await new BlockProfiler().start() : undefined;

function threadCpuMs(): number {
  if (process.platform !== "linux") return Number.NaN;
  return Number.parseInt(readFileSync("/proc/thread-self/schedstat", "latin1"), 10) / 1e6;
}

const microseconds = () => Number(process.hrtime.bigint() / 1000n);
let worst = { blockMs: 0, blockCpuMs: 0, cpuMs: 0, heapMb: 0 };
let [time, cpu] = [microseconds(), threadCpuMs()];
let longest: Span = [0, 0];

function sample(): void {
  const [lastTime, lastCpu] = [time, cpu];
  [time, cpu] = [microseconds(), threadCpuMs()];
  if (cpu - lastCpu > worst.blockCpuMs) longest = [lastTime, time];
  worst.blockMs = Math.max(worst.blockMs, (time - lastTime) / 1000);
  worst.blockCpuMs = Math.max(worst.blockCpuMs, cpu - lastCpu);
  worst.cpuMs += cpu - lastCpu;
}

setInterval(sample, 2);
setInterval(() => (worst.heapMb = Math.max(worst.heapMb, getHeapStatistics().used_heap_size / 2 ** 20)), 50);
process.on("message", async () => {
  sample();
  const readings: Readings = { ...worst, rssMb: process.resourceUsage().maxRSS / 1024 };
  if (profiler && worst.blockCpuMs > Number(profileOverMs)) {
    readings.stacks = await profiler.stacksIn(longest);
    sample();
  }
  worst = { blockMs: 0, blockCpuMs: 0, cpuMs: 0, heapMb: 0 };
  process.send?.(readings);
});
process.on("disconnect", () => process.exit());
process.send?.({ url, secret } satisfies Started);
