import { getEventListeners } from "node:events";
import { expect, test } from "vitest";
import { onAbort } from "../../src/domain/abort.js";

test("any number of listeners are one listener of the signal, and those that still listen are called in order", () => {
  const controller = new AbortController();
  const called: number[] = [];
  const stops = [0, 1, 2, 3].map((index) => onAbort(controller.signal, () => called.push(index)));
  expect(getEventListeners(controller.signal, "abort")).toHaveLength(1);
  stops[1]?.();
  controller.abort();
  onAbort(controller.signal, () => called.push(4));
  expect(called).toEqual([0, 2, 3, 4]);
});

test("a host's signal is left without listeners, and can be listened to again", () => {
  const controller = new AbortController();
  const called: string[] = [];
  const stop = onAbort(controller.signal, () => called.push("first"));
  stop();
  expect(getEventListeners(controller.signal, "abort")).toEqual([]);
  onAbort(controller.signal, () => called.push("second"));
  stop();
  controller.abort();
  expect(called).toEqual(["second"]);
});
