import { map } from "rxjs";
import { expect, onTestFinished, test, vi } from "vitest";
import { testEngine } from "../support/engine.js";

function fail(): never {
  throw new Error("A bug in the host.");
}

test("a subscriber that throws or rejects gives a warning, and stops neither itself nor anything else", async () => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const engine = await testEngine();
  const versions: number[] = [];
  engine.events$.subscribe(fail);
  engine.events$.subscribe({ next: async () => fail() });
  engine.events$.pipe(map(({ type }) => type)).subscribe(fail);
  engine.events$.subscribe(({ version }) => versions.push(version));
  await (await engine.chats.create()).addMessage({ text: "Hello" });
  await vi.waitFor(async () => {
    expect(versions).toEqual([1, 2]);
    expect(warn.mock.calls.map(([text]) => text)).toEqual(Array(6).fill("A subscriber failed: A bug in the host."));
    expect((await engine.operations.projections()).filter(({ lag }) => lag > 0)).toEqual([]);
  }, 10_000);
});

test("nothing piles up for a subscriber that lags: it is handed one event at a time, and misses none", async () => {
  const engine = await testEngine();
  let release = () => {};
  const stuck = new Promise<void>((resolve) => (release = resolve));
  const versions: number[] = [];
  engine.events$.subscribe(async ({ version }) => {
    versions.push(version);
    await stuck;
  });
  const chat = await engine.chats.create();
  for (let count = 1; count < 600; count++) await chat.store.set("count", count);
  await vi.waitFor(
    async () => expect((await engine.operations.projections()).filter(({ lag }) => lag > 0)).toEqual([]),
    10_000,
  );
  expect(versions).toEqual([1]);
  release();
  await vi.waitFor(() => expect(versions).toEqual(Array.from({ length: 600 }, (_, index) => index + 1)), 10_000);
});
