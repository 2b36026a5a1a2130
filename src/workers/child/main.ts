import { messageOf } from "../../domain/errors.js";
import type { Answer, ProcessSettings, Report, Request } from "../protocol.js";
import { Watchdog } from "./watchdog.js";

// The sandbox process. This thread runs nothing of an author's, so it can always watch the others and die on cue.

const settings: ProcessSettings = JSON.parse(process.argv[2] ?? "");

/** `process.exit` would wait for a stuck thread. */
function die(): void {
  process.kill(process.pid, "SIGKILL");
}

function report(message: Report): void {
  process.send?.(message, undefined, undefined, (error) => error && die());
}

async function serve(): Promise<void> {
  await import("isolated-vm");
  const { Piscina } = await import("piscina");
  let turn = 0;
  const pool = new Piscina<Request, Answer>({
    filename: new URL("./worker.js", import.meta.url).href,
    workerData: settings.limits,
    minThreads: settings.threads,
    maxThreads: settings.threads,
    // A worker makes its next context between tasks. That needs its event loop, and time before its next turn.
    atomics: "disabled",
    loadBalancer: (_task, workers) => {
      for (const _ of workers) {
        const worker = workers[++turn % workers.length];
        if (worker?.currentUsage === 0) return worker;
      }
      return null;
    },
    recordTiming: false,
  });
  pool.on("error", die);

  const watchdog = new Watchdog(settings, { hung: ({ id, step }) => report({ type: "hung", id, step }), bloated: die });
  process.on("message", (request: Request) => {
    watchdog.watch(request);
    pool.run(request).then((answer) => {
      watchdog.release(request);
      report({ type: "answer", id: request.id, ...answer });
    }, die);
  });
  report({ type: "ready" });
  // The first use of time zones loads their data for the whole process, which no macro should pay for.
  new Date().toLocaleString("en-US", { timeZone: "Europe/Paris" });
}

process.on("disconnect", die);
serve().catch((error) => report({ type: "unavailable", reason: messageOf(error).split("\n", 1).join("") }));
