export interface ImportNote {
  /** The field, prompt, script, entry or line, by the name that its author knows. */
  name: string;
  detail: string;
}

/** What became of each part of an imported file. */
export interface ImportReport {
  applied: ImportNote[];
  /** Stored and exported again, but without effect here. */
  kept: ImportNote[];
  /** Not stored. */
  skipped: ImportNote[];
}
