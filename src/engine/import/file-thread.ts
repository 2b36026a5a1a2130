import { LorelogError } from "../../domain/errors.js";
import { copyBytesInSlices, isLarge, jsonBuffer, parseInSlices } from "../../domain/sliced-json.js";
import { ThreadPool } from "../../domain/thread-pool.js";
import { mostWeight } from "../../domain/weight.js";
import { mayBeCompressed } from "../../formats/file-kind.js";
import type { FileInput, ReadChat } from "../../formats/index.js";
import { CommandQueue } from "../queue.js";
import { convertVariables, type Readers, readers, type Writers, writers } from "./file-jobs.js";
import type { FileOutcome, FileTask } from "./file-worker.js";

/** Reading takes up to a millisecond for each kilobyte, and cannot pause. */
const mostInlineBytes = 24 * 1024;
/** Files past this size are imported one at a time, so that the heap never holds more than one. */
const largeBytes = 2 ** 20;

/** In seconds, and many times what a file of this size needs. A thread that is short of memory can crawl on for ever. */
const patience = (bytes: number) => 120 + 2 * Math.floor(bytes / 2 ** 20);

const largeImports = new CommandQueue();
const threads = new ThreadPool<FileTask, FileOutcome>(
  new URL("../../../dist/engine/import/file-worker.js", import.meta.url),
);

async function runInThread(task: FileTask, transferList: ArrayBuffer[] = []): Promise<Uint8Array | string> {
  const seconds = patience(("file" in task ? task.file : task.json).length);
  const outcome = await threads.inTurn((pool) => {
    const signal = AbortSignal.timeout(seconds * 1000);
    return pool.run(task, { transferList, signal }).catch((error: { code?: string }) => {
      if (signal.aborted)
        throw new LorelogError("limit_exceeded", `The file took more than ${seconds} seconds. Split it.`);
      if (error.code !== "ERR_WORKER_OUT_OF_MEMORY") throw error;
      throw new LorelogError("limit_exceeded", "The file needs more memory than the process may use. Split it.");
    });
  });
  if (typeof outcome === "string" || outcome instanceof Uint8Array) return outcome;
  throw new LorelogError(outcome.code, outcome.message);
}

/** Reads a file without holding up the event loop, and gives the result to `use`. */
export function withFile<Name extends keyof Readers, Result>(
  reader: Name,
  file: FileInput,
  options: Parameters<Readers[Name]>[1] & {},
  use: (read: ReturnType<Readers[Name]>) => Promise<Result>,
): Promise<Result> {
  type Read = ReturnType<Readers[Name]>;
  if (file.length <= mostInlineBytes && !mayBeCompressed(file)) return use(readers[reader](file, options) as Read);
  const read = async () => {
    const most = reader === "chat" ? mostWeight.chat : mostWeight.asset;
    const sent = typeof file === "string" ? file : await copyBytesInSlices(file);
    const moved = typeof sent === "string" ? [] : [sent.buffer as ArrayBuffer];
    const json = (await runInThread({ reader, file: sent, options, mostWeight: most }, moved)) as Uint8Array;
    const value = await parseInSlices(Buffer.from(json.buffer, json.byteOffset, json.length));
    if (reader === "chat") convertVariables(value as ReadChat, "map");
    return value as Read;
  };
  const run = () => read().then(use);
  return file.length > largeBytes ? largeImports.run("", run) : run();
}

/** Writes an asset's file without holding up the event loop. */
export async function writeFile<Name extends keyof Writers>(
  writer: Name,
  value: Parameters<Writers[Name]>[0],
): Promise<ReturnType<Writers[Name]>> {
  type Written = ReturnType<Writers[Name]>;
  if (!isLarge(value)) return writers[writer](value as never) as Written;
  const json = await jsonBuffer(value);
  return (await runInThread({ writer, json }, [json.buffer as ArrayBuffer])) as Written;
}
