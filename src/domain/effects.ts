import type { Json } from "./json.js";

/** The last write to one variable. No `value` means that it was deleted. */
export interface VariableWrite {
  key: string;
  value?: Json;
  /** The item that wrote it. */
  item?: string;
}

/** What expanding some text asks to be stored: one write for each key, also when the value did not change. */
export interface Effects {
  variables: VariableWrite[];
  globalVariables: VariableWrite[];
}
