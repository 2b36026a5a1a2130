import { builtInNames } from "../isolate/globals.js";
import type { Visit } from "./syntax-tree.js";

const builtIns = new Set(builtInNames.filter((name) => !["undefined", "NaN", "Infinity"].includes(name)));
const backDoors = /^(prototype|constructor|getPrototypeOf|globalThis|Reflect|__proto__|__(define|lookup)[GS]etter__)$/;

/**
 * Whether this node could get hold of a built-in object, rather than just call it. An item that does gets a context
 * to itself, which costs a millisecond, so that its changes reach no other item.
 */
export function reachesBuiltIn(visit: Visit): boolean {
  const { node, parent } = visit;
  if (node.type === "ThisExpression") return true;
  if (node.type === "Literal") return typeof node.value === "string" && backDoors.test(node.value);
  if (node.type !== "Identifier") return false;
  if (backDoors.test(node.name)) return true;
  if (!builtIns.has(node.name) || isCalled(visit)) return false;
  return !(parent?.node.type === "MemberExpression" && parent.node.object === node && isCalled(parent));
}

function isCalled({ node, parent }: Visit): boolean {
  return parent !== undefined && "callee" in parent.node && parent.node.callee === node;
}
