// The catalogue's index follows one stream, the journal, which names each owner's card whenever what others see of it may
// have changed. It is written in the same commit as the change. The shared library's own stream serves for its cards.

import { sharedOwner } from "../../domain/asset.js";
import type { NewEvent } from "../../events/catalogue.js";
import type { StreamWrite } from "../../events/log.js";
import { newStream, type Stream } from "../../events/stream.js";
import type { ReadModel } from "../read-model.js";
import { latestLibrary } from "./listings.js";
import { sharingOf } from "./rights.js";

const name = { kind: "catalogue", owner: sharedOwner, alias: "catalogue" } as const;

export async function findJournal({ log }: ReadModel): Promise<Stream | undefined> {
  return (await log.streams(name))[0];
}

/** If two processes create the journal at once, one gets an `id_conflict`. */
export async function journalWrite(model: ReadModel, cards: readonly string[]): Promise<StreamWrite> {
  const stream = await findJournal(model);
  const events = cards.map((card): NewEvent => ({ type: "catalogue.changed", data: { card } }));
  return stream
    ? { stream, expected: "any", events }
    : { stream: newStream(name.kind, name.owner, name.alias), expected: 0, events };
}

/** The writes of one append, with the journal's where one is due. */
export async function withJournal(model: ReadModel, writes: readonly StreamWrite[]): Promise<readonly StreamWrite[]> {
  const home = writes.find(({ stream }) => stream.kind === "owner" && stream.owner !== sharedOwner);
  if (!home) return writes;
  const isNew = (card: string) => writes.some(({ stream, expected }) => stream.id === card && expected === 0);
  const changes = home.events.flatMap(({ type, data }) =>
    "asset" in data && data.kind === "card" && (type === "asset.shared" || !isNew(data.asset.stream))
      ? { type, card: data.asset.stream }
      : [],
  );
  if (changes.length === 0) return writes;
  const { view } = await latestLibrary(model, home.stream);
  const seen = changes.filter(
    ({ type, card }) => type === "asset.shared" || sharingOf(view, home.stream.owner, card).visibility !== "private",
  );
  // The append fails if a card is shared between this look and the commit.
  const needsPin = seen.length < changes.length && home.expected === "any";
  const pinned = writes.map((write) => (write === home && needsPin ? { ...write, expected: view.version } : write));
  return seen.length === 0
    ? pinned
    : [...pinned, await journalWrite(model, [...new Set(seen.map(({ card }) => card))])];
}
