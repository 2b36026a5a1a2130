import type { AssetRef } from "../../domain/asset.js";
import { countUse } from "../../domain/cache-use.js";
import type { StackRow } from "../../projections/stack-cache.js";
import type { Plan } from "../../prompt/index.js";
import { artifactKey, compileStack } from "../../stacks/artifact.js";
import { layerOf } from "../../stacks/layer.js";
import type { Part } from "../../stacks/planner.js";
import { planOf } from "../../stacks/stack-plan.js";
import type { Runtime } from "../runtime.js";
import { Shelf } from "../shelf.js";
import { ArtifactStore } from "./artifact-store.js";
import { type Stack, StackShelf } from "./stack-shelf.js";

async function partsOf(shelf: Shelf, { parts }: StackRow): Promise<Part[]> {
  const loaded: Part[] = [];
  for (const { layer, scopeId } of parts) {
    loaded.push({ layerId: layer.id, scopeId, layer: layerOf(await shelf.asset("preset", layer)) });
  }
  return loaded;
}

/** From the layers that were read, which another process may have edited since their outlines were. */
function keyOf(stackId: string, parts: readonly Part[]): string {
  return artifactKey(
    stackId,
    parts.map(({ layer, scopeId }) => ({ layerHash: layer.hash, scopeId })),
  );
}

export async function loadParts(runtime: Runtime, { owner, row }: Stack): Promise<{ parts: Part[]; key: string }> {
  const parts = await partsOf(await Shelf.open(runtime, owner), row);
  return { parts, key: keyOf(row.id, parts) };
}

/** Compiles whether or not the stack is warm, and leaves it warm. */
export async function compileAndStore(runtime: Runtime, stack: Stack) {
  const { parts, key } = await loadParts(runtime, stack);
  return { parts, ...(await new ArtifactStore(runtime).write(stack.ref, key, compileStack(parts))) };
}

/** All chats that use a stack share its plan, and the plan goes when the stack's row leaves memory. */
const plans = new WeakMap<StackRow, { parts: Part[]; plan: Promise<Plan> }>();

/** The stack and its layers are read through the shelf, which notes their versions for a later rebuild. */
export async function stackPlan(shelf: Shelf, ref: AssetRef): Promise<Plan> {
  const row = (await StackShelf.of(shelf)).row(ref);
  const parts = await partsOf(shelf, row);
  const known = plans.get(row);
  const current = known?.parts.every(({ layer }, index) => layer === parts[index]?.layer) ? known : undefined;
  countUse("plans", current !== undefined);
  if (current) return current.plan;
  if (shelf.hypothetical) return planOf(compileStack(parts), parts);
  const plan = storedPlan(new ArtifactStore(shelf.runtime), ref, parts);
  plans.set(row, { parts, plan });
  return plan;
}

async function storedPlan(store: ArtifactStore, ref: AssetRef, parts: Part[]): Promise<Plan> {
  const key = keyOf(ref.id, parts);
  const found = await store.read(ref, key);
  const { artifact } = typeof found === "object" ? found : await store.write(ref, key, compileStack(parts));
  return planOf(artifact, parts);
}
