import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import type { Projection } from "../../src/projections/projection.js";
import { addressHash } from "../../src/projections/row-index.js";
import { ViewStore } from "../../src/projections/view-store.js";
import { temporaryDir } from "../support/engine.js";

const projection: Projection = { name: "test", version: 1, streams: ["chat"], checkpointEvery: 4, on: {} };

/** Two addresses with one hash. */
function collision(): string[] {
  const seen = new Map<number, string>();
  for (let count = 0; ; count++) {
    const address = `m:${Math.imul(count, 2654435761).toString(36)}`;
    const twin = seen.get(addressHash(address));
    if (twin) return [twin, address];
    seen.set(addressHash(address), address);
  }
}

test("a row reads as its latest change up to any checkpoint, also when hashes collide", async () => {
  const path = join(await temporaryDir(), "views.mdb");
  await ViewStore.create(path);
  const saved = await ViewStore.open(path);
  onTestFinished(() => saved.close());
  const addresses = [...collision(), "m:a", "m:\ud800", "whole:"];
  let streams = 0;
  const histories = fc.array(fc.subarray(addresses), { minLength: 1, maxLength: 70, size: "max" });
  const property = fc.asyncProperty(histories, fc.nat(), async (changes, split) => {
    const stream = `chat-${streams++}`;
    const checkpoints = changes.map((changed, index) => ({
      version: 4 * (index + 1),
      rows: new Map(changed.map((address) => [address, `${index} ${address}`])),
    }));
    await saved.save(projection, stream, checkpoints.slice(0, split % checkpoints.length));
    await saved.save(projection, stream, checkpoints);
    const model = new Map<string, string>();
    for (const { version, rows } of checkpoints) {
      for (const [address, row] of rows) model.set(address, row);
      expect(saved.checkpoint(projection, stream, version + 3)).toBe(version);
      const found = addresses.map((address) => saved.row(projection, stream, version, address));
      expect(found).toEqual(addresses.map((address) => model.get(address)));
    }
    expect(saved.checkpoints(projection, stream)).toEqual(checkpoints);
  });
  await fc.assert(property, { seed: 1, numRuns: 25 });
});
