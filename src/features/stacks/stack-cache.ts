import { rm } from "node:fs/promises";
import { sharedOwner } from "../../domain/asset.js";
import { LorelogError } from "../../domain/errors.js";
import { type OnProgress, reportProgress } from "../../domain/progress.js";
import { hashInSlices } from "../../domain/sliced-json.js";
import { pause } from "../../domain/time-slice.js";
import type { Access } from "../../engine/access.js";
import { visibleAssets } from "../../engine/library/asset-lookup.js";
import { ArtifactStore, type StoredArtifact } from "./artifact-store.js";
import { compileAndStore, loadParts } from "./compilation.js";
import { compileStack } from "./compiler/artifact.js";
import { type Stack, StackLibrary } from "./stack-library.js";

export interface CacheStats {
  layers: number;
  stacks: number;
  selections: { defaultStackId?: string; agents: number; sessions: number };
  /** stacks = cold + tracked, tracked = warm + stale, and stored = tracked + orphaned. */
  artifacts: { stored: number; tracked: number; warm: number; stale: number; cold: number; orphaned: number };
}

export interface CacheVerdict {
  ok: boolean;
  /** The stacks that have an artifact. */
  checked: number;
  problems: { stackId: string; problem: "stale" | "different" }[];
}

interface Survey {
  library: StackLibrary;
  stacks: { stack: Stack; path: string; state: StoredArtifact | "stale" | "cold" }[];
  orphans: string[];
}

/** Of the stacks that the caller can see. It reads no layer. */
export async function survey(access: Access): Promise<Survey> {
  const store = new ArtifactStore(access.runtime);
  const library = await StackLibrary.visibleTo(access);
  const files = new Set(
    await store.paths(access.owner === undefined ? undefined : library.streams.map(({ id }) => id)),
  );
  const stacks: Survey["stacks"] = [];
  for (const stack of library.list()) {
    await pause();
    const path = store.pathOf(stack.ref, stack.key);
    stacks.push({ stack, path, state: files.delete(path) ? await store.read(stack.ref, stack.key) : "cold" });
  }
  return { library, stacks, orphans: [...files] };
}

/** The compiled stacks. Nothing here changes a prompt. */
export class StackCache {
  readonly #access: Access;

  constructor(access: Access) {
    this.#access = access;
  }

  stats(): Promise<CacheStats> {
    return this.#access.runtime.call(async () => {
      const { library, stacks, orphans } = await survey(this.#access);
      const selections = library.selections(this.#access.owner ?? sharedOwner);
      const at = (wanted: string) => selections.filter(({ level }) => level === wanted);
      const count = (wanted: string) => stacks.filter(({ state }) => state === wanted).length;
      const [stale, cold] = [count("stale"), count("cold")];
      const tracked = stacks.length - cold;
      return {
        layers: (await visibleAssets(this.#access, "preset")).length,
        stacks: stacks.length,
        selections: {
          defaultStackId: at("default")[0]?.stack.id,
          agents: at("agent").length,
          sessions: at("session").length,
        },
        artifacts: {
          stored: tracked + orphans.length,
          tracked,
          warm: tracked - stale,
          stale,
          cold,
          orphaned: orphans.length,
        },
      };
    });
  }

  /** Compiles each stack that is cold or stale. */
  warm(options: { onProgress?: OnProgress } = {}): Promise<{ compiled: number; alreadyWarm: number }> {
    const { runtime } = this.#access;
    return runtime.call(async () => {
      const { stacks } = await survey(this.#access);
      const due = stacks.filter(({ state }) => typeof state === "string");
      for (const [index, { stack }] of due.entries()) {
        if (!(await compileAndStore(runtime, stack)).saved) {
          throw new LorelogError(
            "storage_failed",
            `Could not write to ${runtime.cacheDir}. Check its space and permissions.`,
          );
        }
        reportProgress(options.onProgress, { done: index + 1, total: due.length });
      }
      return { compiled: due.length, alreadyWarm: stacks.length - due.length };
    });
  }

  /** Removes orphaned and stale artifacts. */
  gc(): Promise<{ removed: number }> {
    return this.#access.runtime.call(async () => {
      const { stacks, orphans } = await survey(this.#access);
      const useless = [...orphans, ...stacks.flatMap(({ path, state }) => (state === "stale" ? path : []))];
      for (const path of useless) await rm(path, { force: true });
      return { removed: useless.length };
    });
  }

  /** Compiles each tracked stack again and compares. It stores nothing. */
  verify(): Promise<CacheVerdict> {
    const { runtime } = this.#access;
    return runtime.call(async () => {
      const tracked = (await survey(this.#access)).stacks.filter(({ state }) => state !== "cold");
      const problems: CacheVerdict["problems"] = [];
      for (const { stack, state } of tracked) {
        if (typeof state === "string") {
          problems.push({ stackId: stack.id, problem: "stale" });
          continue;
        }
        const { parts, key } = await loadParts(runtime, stack);
        // Another key means an edit since the survey, after which this artifact is not used.
        if (
          key === state.key &&
          (await hashInSlices(state.artifact)) !== (await hashInSlices(await compileStack(parts)))
        ) {
          problems.push({ stackId: stack.id, problem: "different" });
        }
      }
      return { ok: problems.length === 0, checked: tracked.length, problems };
    });
  }
}
