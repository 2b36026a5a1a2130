import { randomUUID } from "node:crypto";
import { openSync, readSync, unlinkSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

// Each thread notes what it is about to run in a file that outlives its process, so an abort can be charged.

/** The file's descriptor in the sandbox process: after stdio and the IPC channel. */
export const inheritedFd = 4;

/** The step of a task that is running nothing of an author's. */
export const noStep = -1;

/** The step of a regex batch that is running as a whole, where a death cannot be charged to one pattern. */
export const wholeBatch = -2;

export interface Progress {
  id: number;
  /** The position of an item or a pattern. */
  step: number;
  /** The position of the text that a pattern is on. */
  job: number;
  /** Differs for every note, so a repeated step is not taken for a stuck one. */
  serial: number;
}

export type NoteProgress = (step: number, job?: number) => void;

const record = new Int32Array(4);
let serial = 0;

export function createProgressFile(): number {
  const path = join(tmpdir(), `lorelog-sandbox-${randomUUID()}`);
  const fd = openSync(path, "wx+", 0o600);
  unlinkSync(path);
  return fd;
}

export function progressWriter(id: number, slot: number): NoteProgress {
  return (step, job = 0) => {
    record.set([id, step, job, ++serial]);
    writeSync(inheritedFd, record, 0, record.byteLength, slot * record.byteLength);
  };
}

/** Where a task stands, if it is inside an author's code. */
export function readProgress(fd: number, task: { id: number; slot: number }): Progress | undefined {
  readSync(fd, record.fill(0), 0, record.byteLength, task.slot * record.byteLength);
  const [id = 0, step = noStep, job = 0, serial = 0] = record;
  return id === task.id && step !== noStep ? { id, step, job, serial } : undefined;
}
