import type { SettingsPatch } from "./chat-settings.js";
import type { Json } from "./json.js";
import type { LoreTimer } from "./lorebook.js";
import type { MessageRecord } from "./message.js";

/** A whole chat outside the log: what a chat file holds. */
export interface Transcript {
  userName?: string;
  characterName?: string;
  /** The author's note and card overrides that the file sets. */
  settings: SettingsPatch;
  /** The name of the chat's own lorebook. */
  bookName?: string;
  variables: ReadonlyMap<string, Json>;
  timers: readonly LoreTimer[];
  /** Read from a file, their ids are their positions: "0", "1", ... */
  messages: readonly MessageRecord[];
  foreign?: Json;
}
