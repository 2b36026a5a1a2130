import type { AssetChange, AssetSummary, OwnerView } from "../../index.js";
import type { Invocation } from "../invocation.js";
import { oneLine, table, timeText } from "../terminal.js";

type Collection = OwnerView["cards" | "lorebooks"];

export function assetTable(assets: AssetSummary[], whenEmpty: string): string {
  const rows = assets.map(({ id, name, owner, updatedAt }) => [id, name, owner ?? "(shared)", timeText(updatedAt)]);
  return table(["ID", "NAME", "OWNER", "UPDATED"], rows, whenEmpty);
}

export async function showHistory(run: Invocation, collection: Collection, reference: string): Promise<void> {
  const row = ({ version, time, by, summary, undone }: AssetChange) => [
    version,
    timeText(time),
    by,
    undone ? `(undone) ${summary}` : summary,
  ];
  await run.show(await collection.history(reference), (changes) =>
    table(["VERSION", "TIME", "BY", "CHANGE"], changes.map(row)),
  );
}

export async function undoLatest(run: Invocation, collection: Collection, reference: string): Promise<void> {
  const undone = await collection.undo(reference, { by: run.flags.owner ?? "administrator" });
  await run.show(undone, ({ version, summary }) => `Undid version ${version}: ${oneLine(summary)}`);
}
