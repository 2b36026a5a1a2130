/*
 * Whose work is running, so that long work can wait in that owner's line. `AsyncLocalStorage` would know it always, but
 * before Node 24 it slows every promise in the process. This knows it from a call's start until the process next waits,
 * and after each wait that restores it. Calls that wake together may be taken for one owner's, so it decides only who
 * goes next, and never what anyone may see.
 */

let current: string | undefined;

const forget = () => (current = undefined);
const forgetAfterPromises = () => process.nextTick(forget);

/** It is empty for work that belongs to nobody, or whose owner is not known. */
export function currentOwner(): string {
  return current ?? "";
}

export function workFor(owner: string): void {
  if (current === undefined) queueMicrotask(forgetAfterPromises);
  current = owner;
}

/** For a wait on the disk, a socket, a thread or a queue. */
export function keepingOwner<T>(wait: Promise<T>): Promise<T> {
  const owner = current;
  if (owner === undefined) return wait;
  const restore = () => workFor(owner);
  wait.then(restore, restore);
  return wait;
}
