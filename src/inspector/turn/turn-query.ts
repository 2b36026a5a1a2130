import type { Route } from "../route.js";

/** With no reply chosen, the prompt follows the slider. */
export function turnQuery({ turn, swipe, v }: Route) {
  return turn === undefined ? { turn: v ? `@${v}` : "last" } : { turn, swipe };
}
