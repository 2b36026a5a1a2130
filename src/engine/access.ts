import { LorelogError } from "../domain/errors.js";
import { idSchema, parseArgument } from "./arguments.js";
import type { Runtime } from "./runtime.js";

/** Who is calling: one owner, or the administrator when `owner` is absent. */
export interface Access {
  readonly runtime: Runtime;
  readonly owner: string | undefined;
}

/** The owner that a call names, if the caller may act for it; else the caller. */
export function actingOwner(access: Access, named: string | undefined): string | undefined {
  if (named === undefined) return access.owner;
  if (access.owner === undefined || access.owner === named) return parseArgument(idSchema, named, "owner");
  throw new LorelogError(
    "forbidden",
    `This view belongs to "${access.owner}" and cannot act for another owner. Leave out "owner".`,
  );
}
