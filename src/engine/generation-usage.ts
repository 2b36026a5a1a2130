import { addUsage, type Usage } from "../domain/generation.js";
import { type ModelUsage, usageTable, withUsage } from "../projections/usage.js";
import type { Access } from "./access.js";

export type { ModelUsage };

export interface UsageReport extends Usage {
  calls: number;
  byModel: ModelUsage[];
}

/** Sums the chats that the caller can see. */
export function usageOf({ runtime, owner }: Access): Promise<UsageReport> {
  return runtime.call(async () => {
    const chats = (await runtime.log.streams({ kind: "chat", owner })).map(({ id }) => id);
    const heads = await runtime.log.heads(chats);
    let byModel: ModelUsage[] = [];
    for (const [index, chat] of chats.entries()) {
      const view = await runtime.views.usage.at(chat, heads[index] ?? 0);
      for (const row of view.get(usageTable) ?? []) byModel = withUsage(byModel, { ...row });
    }
    const total = byModel.reduce<Usage>((sum, row) => addUsage(sum, row) ?? sum, { input: 0, output: 0 });
    return { ...total, calls: byModel.reduce((sum, { calls }) => sum + calls, 0), byModel };
  });
}
