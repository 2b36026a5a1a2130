import type { Bindings } from "../domain/bindings.js";
import { countUse } from "../domain/cache-use.js";
import type { Preset } from "../domain/preset.js";
import { compilePreset, defaultPlan, type Plan } from "../prompt/index.js";
import type { Shelf } from "./shelf.js";
import { stackPlan } from "./stacks/compilation.js";
import { hostedPlan } from "./stacks/hosting.js";

/** All chats that use a version of a preset share its plan, and the plan goes when that version does. */
const plans = new WeakMap<Preset, Plan>();

export async function boundPlan(shelf: Shelf, bindings: Bindings): Promise<Plan> {
  const plan = await writtenPlan(shelf, bindings);
  return bindings.hosted ? hostedPlan(plan, bindings.hosted) : plan;
}

async function writtenPlan(shelf: Shelf, bindings: Bindings): Promise<Plan> {
  if (bindings.stack) return stackPlan(shelf, bindings.stack);
  if (!bindings.preset) return defaultPlan;
  const preset = await shelf.asset("preset", bindings.preset);
  countUse("plans", plans.has(preset));
  const plan = plans.get(preset) ?? compilePreset(preset);
  plans.set(preset, plan);
  return plan;
}
