import { MessageChannel } from "node:worker_threads";
import { currentOwner, workFor } from "../../domain/current-owner.js";
import { LorelogError } from "../../domain/errors.js";
import { ThreadPool } from "../../domain/thread-pool.js";
import type { PromptInput } from "../input.js";
import { StepTooLong } from "../pacer.js";
import { type Call, type JobResult, type Jobs, jobs, outcomeOf, resultOf, type Task } from "./jobs.js";
import { type Parcel, pack, type RemoteFunction, unpack } from "./parcel.js";

const limits = { seconds: 60, heapMb: 1024 };

const threads = new ThreadPool<Task, Parcel>(new URL("../../../dist/prompt/thread/worker.js", import.meta.url), {
  resourceLimits: { maxOldGenerationSizeMb: limits.heapMb },
});

function tooHeavy(limit: string): LorelogError {
  const cure = "Shorten or simplify the preset, card, lorebooks or messages.";
  return new LorelogError("limit_exceeded", `Working on the text took more than the limit of ${limit}. ${cure}`);
}

export async function runInThread(name: keyof Jobs, args: unknown[]): Promise<unknown> {
  const { port1, port2 } = new MessageChannel();
  const owner = currentOwner();
  const overdue = new AbortController();
  let deadline: NodeJS.Timeout | undefined;
  // The thread asks for the arguments when it starts, so a job that waits holds no copy and uses none of its time.
  const start = () => {
    deadline = setTimeout(() => overdue.abort(), limits.seconds * 1000);
    return args;
  };
  const functions: RemoteFunction[] = [start];
  port1.on("message", async ({ position, args: given, answerTo }: Call) => {
    workFor(owner);
    const outcome = await outcomeOf(async () => functions[position]?.(...((await unpack(given)) as unknown[])));
    const answer = await pack(outcome, functions);
    answerTo.postMessage(answer, [answer]);
  });
  try {
    const options = { transferList: [port2], signal: overdue.signal };
    const parcel = await threads.inTurn((pool) => pool.run({ name, port: port2 }, options));
    const { outcome, globalsRead } = (await unpack(parcel)) as JobResult;
    // The caller may be watching which global variables the job reads.
    for (const key of globalsRead) (args[0] as PromptInput).globalVariables.get(key);
    return resultOf(outcome);
  } catch (error) {
    if (overdue.signal.aborted) throw tooHeavy(`${limits.seconds} seconds`);
    throw (error as { code?: string }).code === "ERR_WORKER_OUT_OF_MEMORY" ? tooHeavy(`${limits.heapMb} MB`) : error;
  } finally {
    clearTimeout(deadline);
    port1.close();
  }
}

/** The job, run on the event loop unless one of its steps turns out too long for that. */
export function offloadable<Name extends keyof Jobs>(name: Name): Jobs[Name] {
  const job = jobs[name] as (...args: unknown[]) => Promise<unknown>;
  const run = (...args: unknown[]) =>
    job(...args).catch((error) => (error instanceof StepTooLong ? runInThread(name, args) : Promise.reject(error)));
  return run as Jobs[Name];
}
