import { nextTick } from "node:process";
import { chargeOwner } from "./owner-load.js";

/*
 * Whose work is running, so that its time is charged to that owner. `AsyncLocalStorage` would know it always, but before
 * Node 24 it slows every promise in the process. This knows it from a call's start until the process next waits, and
 * after each wait that restores it. Calls that start together may be taken for one owner's, so it decides only who goes
 * next, and never what anyone may see.
 */

let current: string | undefined;
let since = 0;

function switchTo(owner: string | undefined): void {
  const now = performance.now();
  if (current !== undefined) chargeOwner(current, now - since);
  [current, since] = [owner, now];
}

const settled = Promise.resolve();

/** Calls back when no promise is left to run, and before the event loop goes on. */
export function afterPromises(callback: () => void): void {
  void settled.then(() => nextTick(callback));
}

/** Work that is ready while another owner's runs, as when one commit holds the events of several. */
const waking: [owner: string, wake: () => void][] = [];

function forget(): void {
  switchTo(undefined);
  const next = waking.shift();
  if (next) wakeAs(...next);
}

/** It is empty for work that belongs to nobody, or whose owner is not known. */
export function currentOwner(): string {
  return current ?? "";
}

export function workFor(owner: string): void {
  if (current === undefined) afterPromises(forget);
  if (current !== owner) switchTo(owner);
}

function wakeOrQueue(owner: string, wake: () => void): void {
  if (current !== undefined && current !== owner) return void waking.push([owner, wake]);
  workFor(owner);
  wake();
}

/**
 * Wakes an owner's work once no other owner's promises are left to run. It decides among the promises, since a
 * stream's `nextTick` could otherwise start another owner's request in between.
 */
export function wakeAs(owner: string, wake: () => void): void {
  void settled.then(() => wakeOrQueue(owner, wake));
}

/** For a wait on the disk, a socket, a thread or a queue. */
export function keepingOwner<T>(wait: Promise<T>): Promise<T> {
  const owner = current;
  if (owner === undefined) return wait;
  return new Promise((resolve, reject) => {
    wait.then(
      (value) => wakeOrQueue(owner, () => resolve(value)),
      (error) => wakeOrQueue(owner, () => reject(error)),
    );
  });
}
