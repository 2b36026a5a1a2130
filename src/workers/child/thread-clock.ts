import { openSync, readSync } from "node:fs";

// isolated-vm's `cpuTime` is wall time in practice (it runs on while the process is stopped), so it is no use here.

const readClock = linuxClock() ?? nodeClock;
let last = { wallMs: Number.NEGATIVE_INFINITY, cpuMs: 0 };

/** Starts timing this thread's processor use. Spans under a millisecond are not worth a system call. */
export function startStopwatch(): () => number {
  const wallMs = performance.now();
  if (wallMs - last.wallMs > 1) last = { wallMs, cpuMs: readClock() };
  const { cpuMs } = last;
  return () => {
    const elapsedMs = performance.now() - wallMs;
    return elapsedMs < 1 ? elapsedMs : Math.min(elapsedMs, readClock() - cpuMs);
  };
}

/** Node 20 has no clock for one thread, but Linux does. */
function linuxClock(): (() => number) | undefined {
  try {
    const fd = openSync("/proc/thread-self/schedstat", "r");
    const buffer = Buffer.alloc(64);
    const read = () => Number.parseFloat(buffer.toString("latin1", 0, readSync(fd, buffer, 0, buffer.length, 0))) / 1e6;
    return read() > 0 ? read : undefined;
  } catch {
    return undefined;
  }
}

function nodeClock(): number {
  const { threadCpuUsage } = process as { threadCpuUsage?: typeof process.cpuUsage };
  const { user, system } = (threadCpuUsage ?? process.cpuUsage)();
  return (user + system) / 1000;
}
