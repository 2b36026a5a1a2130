import { inheritedFd, type Progress, readProgress } from "../progress-file.js";
import type { ProcessSettings, Request } from "../protocol.js";

const tickMs = 25;

interface Alarms {
  hung(progress: Progress): void;
  bloated(): void;
}

/** Notices what an isolate's own limits miss: built-ins that ignore its timeout, and memory outside its heap. */
export class Watchdog {
  readonly #watched = new Map<Request, { serial?: number; cpuMs: number }>();
  readonly #alarms: Alarms;
  readonly #maxStepMs: number;
  readonly #maxRssBytes: number;
  #timer?: NodeJS.Timeout;
  #cpuMs = 0;

  constructor({ limits, threads }: ProcessSettings, alarms: Alarms) {
    this.#alarms = alarms;
    this.#maxStepMs = 2 * limits.phaseMs + 500;
    this.#maxRssBytes = (512 + threads * (64 + 3 * limits.heapMb)) * 2 ** 20;
  }

  watch(request: Request): void {
    this.#watched.set(request, { cpuMs: 0 });
    this.#timer ??= setInterval(() => this.#tick(), tickMs);
  }

  release(request: Request): void {
    this.#watched.delete(request);
  }

  #tick(): void {
    if (process.memoryUsage.rss() > this.#maxRssBytes) this.#alarms.bloated();
    // Node has no CPU clock for another thread, so the busy ones share the process's.
    const share = Math.min(this.#cpuSinceLastTick() / this.#watched.size, 2 * tickMs);
    for (const [request, step] of this.#watched) {
      const progress = readProgress(inheritedFd, request);
      step.cpuMs = progress && progress.serial === step.serial ? step.cpuMs + share : 0;
      step.serial = progress?.serial;
      if (progress && step.cpuMs > this.#maxStepMs) this.#alarms.hung(progress);
    }
    if (this.#watched.size === 0) {
      clearInterval(this.#timer);
      this.#timer = undefined;
    }
  }

  #cpuSinceLastTick(): number {
    const { user, system } = process.cpuUsage();
    const before = this.#cpuMs;
    this.#cpuMs = (user + system) / 1000;
    return this.#cpuMs - before;
  }
}
