import { LRUCache } from "lru-cache";
import type { Message } from "../domain/message.js";
import { prepareHistory } from "../prompt/index.js";
import { loadTokenizer } from "../prompt/tokenizer.js";
import type { Decision } from "./chat-command.js";
import type { ChatState } from "./chat-state.js";
import { type Cast, loadScene, regexScriptsOf } from "./scene.js";

/** Chats whose prompt this process has built since their last user's message. */
const inConversation = new LRUCache<string, true>({ max: 512 });

export function noteBuild({ stream }: ChatState): void {
  inConversation.set(stream.id, true);
}

/**
 * A build usually follows a user's message, and begins with a trip to the sandbox for the history's regexes. This makes
 * that trip while the message goes to disk. It only fills caches, so a failure is left for the build to report.
 */
export async function headStart(
  state: ChatState,
  { events, message, cast }: Decision & { message: Message; cast?: Cast },
): Promise<{ ended: Promise<void> } | undefined> {
  if (message.role !== "user" || !cast || !inConversation.delete(state.stream.id)) return undefined;
  if (!regexScriptsOf(cast).some((scripts) => scripts.length > 0)) return undefined;
  // Read before the append, while the command's one look-up in the log still holds.
  const scene = await loadScene(state.with(events), cast, { speaker: cast.members[0] });
  const tools = { scripts: state.runtime.sandbox.forOwner(state.stream.owner), tokenizer: await loadTokenizer() };
  return { ended: prepareHistory(scene, tools).catch(() => {}) };
}
