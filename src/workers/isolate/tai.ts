import type { MacroContext } from "../../domain/script-runner.js";
import { timeOfDay } from "./clock.js";

/** `TAI`. Each item gets its own, so it may change it freely. `types/tai.d.ts` describes it for authors. */
export class Tai {
  declare vars: object;
  declare store: { chat: object };
  declare generated?: object;
  declare chat: MacroContext["chat"];
  declare card: { names: string[] };
  declare debug: { log(...values: unknown[]): void };

  // Plain assignments: in a fresh context, spreads and field initialisers cost several times as much.
  constructor(
    context: MacroContext,
    vars: object,
    store: object,
    generated: object | undefined,
    log: Tai["debug"]["log"],
  ) {
    const { id, messageCount, lastMessage, lastUserMessage, generationType } = context.chat;
    this.vars = vars;
    this.store = { chat: store };
    this.generated = generated;
    this.chat = { id, messageCount, lastMessage, lastUserMessage, generationType };
    this.card = { names: context.cardNames.slice() };
    this.debug = { log };
  }

  get time(): object {
    return timeOfDay();
  }
}
