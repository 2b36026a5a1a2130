import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { currentOwner, keepingOwner, wakeAs, workFor } from "../../src/domain/current-owner.js";
import { chargeOwner } from "../../src/domain/owner-load.js";
import { pause } from "../../src/domain/time-slice.js";

/** Works until its slice is spent, and waits for the next. */
async function useUpSlice(): Promise<void> {
  for (;;) {
    const turn = pause();
    if (turn) return turn;
  }
}

test("owners take turns, however many jobs each has", async () => {
  const order: string[] = [];
  const job = async (owner: string) => {
    workFor(owner);
    for (let slice = 0; slice < 4; slice++) {
      await useUpSlice();
      order.push(owner);
    }
  };
  await Promise.all([...Array.from({ length: 8 }, () => job("many")), job("one")]);
  expect(order.slice(0, 8)).toEqual(["many", "one", "many", "one", "many", "one", "many", "one"]);
});

test("the owner is known again after a wait that keeps it, and is not taken over by other work", async () => {
  workFor("ann");
  const kept = keepingOwner(sleep(5)).then(currentOwner);
  const lost = sleep(20).then(currentOwner);
  workFor("bob");
  expect(await Promise.all([kept, lost])).toEqual(["ann", ""]);
});

test("owners who wait for the same thing wake one after the other", async () => {
  const commit = sleep(5);
  const ownersSeen = async (owner: string) => {
    workFor(owner);
    await keepingOwner(commit);
    const first = currentOwner();
    await Promise.resolve();
    return [first, currentOwner()];
  };
  expect(await Promise.all([ownersSeen("ann"), ownersSeen("bob")])).toEqual([
    ["ann", "ann"],
    ["bob", "bob"],
  ]);
});

test("a job that is resumed keeps its owner, though another's request starts in the same tick", async () => {
  workFor("ann");
  const woken = new Promise<void>((wake) => wakeAs("bob", wake)).then(currentOwner);
  void Promise.resolve().then(() => process.nextTick(() => workFor("cy")));
  expect(await woken).toBe("bob");
});

test("a heavy owner rests while a light one is at work, and still comes to its end", async () => {
  // More than any earlier test's owner can have had in the seconds that count.
  chargeOwner("heavy", 8000);
  const steps: string[] = [];
  const job = async (owner: string, count: number) => {
    await sleep(1);
    workFor(owner);
    for (let step = 0; step < count; step++) {
      for (const end = performance.now() + (owner === "heavy" ? 10 : 2); performance.now() < end; );
      steps.push(owner);
      await pause();
    }
  };
  await Promise.all([job("light", 12), job("heavy", 12)]);
  expect(steps.slice(0, steps.lastIndexOf("light")).filter((owner) => owner === "heavy").length).toBeLessThan(6);
  expect(steps).toHaveLength(24);
});
