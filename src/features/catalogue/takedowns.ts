import { rm } from "node:fs/promises";
import { z } from "zod";
import { type AssetKind, assetKindSchema, sharedOwner } from "../../domain/asset.js";
import type { Access } from "../../engine/access.js";
import { idSchema, parseArgument } from "../../engine/arguments.js";
import type { Dependants } from "../../engine/library/asset-deletion.js";
import { soughtAsset } from "../../engine/library/listings.js";
import { changeOwner } from "../../engine/library/owner-command.js";
import { isRef } from "../../engine/library/rights.js";
import { onlyOne } from "../../engine/lookup.js";
import type { Runtime } from "../../engine/runtime.js";
import type { Stream } from "../../events/stream.js";
import { stacksBuiltOn } from "../stacks/deletion.js";

export const takedownTargetSchema = z.strictObject({
  kind: assetKindSchema,
  /** A whole id, or a card's ref. */
  id: idSchema,
  /** Needed when several owners have that id. A shared asset is meant before theirs. */
  owner: idSchema.optional(),
});
export type TakedownTarget = z.input<typeof takedownTargetSchema>;

export const takedownReasonSchema = z.string().min(1).max(1000);

export interface Takedown {
  kind: AssetKind;
  id: string;
  /** Absent for a shared asset. */
  owner?: string;
  status: "disabled" | "enabled" | "erased";
}

/** The administrator's means against an asset, whoever owns it and whichever chats use it. None of them reads a chat. */
export class Takedowns {
  readonly #runtime: Runtime;

  constructor({ runtime }: Access) {
    this.#runtime = runtime;
  }

  /** From now on no owner can read it or chat with it, not even its maker. Those who try are told the `reason`. */
  disable(target: TakedownTarget, options: { reason?: string } = {}): Promise<Takedown> {
    return this.#change(target, "disabled", (kind, { id: stream, alias: id, owner }) => {
      const reason = parseArgument(takedownReasonSchema.optional(), options.reason, "reason");
      return changeOwner(this.#runtime, owner, () => [
        { type: "asset.disabled", data: { kind, asset: { id, stream }, reason } },
      ]);
    });
  }

  /** Takes back `disable`. */
  enable(target: TakedownTarget): Promise<Takedown> {
    return this.#change(target, "enabled", (kind, { id: stream, alias: id, owner }) =>
      changeOwner(this.#runtime, owner, (library) =>
        library.ownSharing({ id, stream }).disabled
          ? [{ type: "asset.enabled", data: { kind, asset: { id, stream } } }]
          : [],
      ),
    );
  }

  /** Removes all its versions and pictures for good, also after its deletion. Their bytes leave the files at the next `compact`. */
  erase(target: TakedownTarget): Promise<Takedown> {
    const runtime = this.#runtime;
    return this.#change(target, "erased", async (kind, { id: stream, alias: id, owner }) => {
      const data = { kind, asset: { id, stream } };
      let stacks: Dependants | undefined;
      // It is disabled first, so that a crash between the two steps leaves it out of use.
      await changeOwner(runtime, owner, async () => {
        if (kind === "preset") stacks = await stacksBuiltOn(runtime, { id, stream, owner });
        return [{ type: "asset.disabled", data }, ...(stacks?.events ?? []), { type: "asset.unlisted", data }];
      });
      await runtime.log.erase([{ stream, time: runtime.clock() }]);
      // Its maker may have imported it again in between.
      await changeOwner(runtime, owner, (library) =>
        library.lists(kind, data.asset) ? [{ type: "asset.unlisted", data }] : [],
      );
      await runtime.pipeline.clearErased();
      if (stacks) await rm(runtime.cacheDir, { recursive: true, force: true, maxRetries: 3 });
    });
  }

  #change(
    target: TakedownTarget,
    status: Takedown["status"],
    change: (kind: AssetKind, stream: Stream) => Promise<unknown>,
  ): Promise<Takedown> {
    return this.#runtime.call(async () => {
      const parsed = parseArgument(takedownTargetSchema, target, "target");
      const stream = await this.#find(parsed);
      await change(parsed.kind, stream);
      return { kind: parsed.kind, id: stream.alias, owner: stream.owner || undefined, status };
    });
  }

  async #find({ kind, id, owner }: TakedownTarget): Promise<Stream> {
    const { log } = this.#runtime;
    const byRef = isRef(id) ? await log.stream(id) : undefined;
    if (byRef?.kind === kind && (owner ?? byRef.owner) === byRef.owner) return byRef;
    const streams = await log.streams({ kind, owner, alias: id });
    const named = streams.map((stream) => ({ id, owner: stream.owner, stream }));
    return (named.find((one) => one.owner === sharedOwner) ?? onlyOne(named, soughtAsset(kind, id))).stream;
  }
}
