import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { currentOwner, keepingOwner, workFor } from "../../src/domain/current-owner.js";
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
