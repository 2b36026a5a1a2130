import { LRUCache } from "lru-cache";
import type { Message } from "../domain/message.js";
import { prepareHistory } from "../prompt/index.js";
import { loadTokenizer } from "../prompt/tokenizer.js";
import type { Decision } from "./chat-command.js";
import type { ChatState } from "./chat-state.js";
import { openCast } from "./message-commands.js";
import { loadScene, regexScriptsOf } from "./scene.js";

/** Chats whose prompt this process has built since their last user's message. */
const inConversation = new LRUCache<string, true>({ max: 512 });

export function noteBuild({ stream }: ChatState): void {
  inConversation.set(stream.id, true);
}

/**
 * A build usually follows a user's message, and begins with a trip to the sandbox for the history's regexes. This makes
 * that trip while the message goes to disk. It only fills caches, so a failure is left for the build to report.
 */
export async function headStart(state: ChatState, { events, message }: Decision & { message: Message }): Promise<void> {
  if (message.role !== "user" || events.length === 0 || !inConversation.delete(state.stream.id)) return;
  try {
    const cast = await openCast(state);
    if (!regexScriptsOf(cast).some((scripts) => scripts.length > 0)) return;
    const scene = await loadScene(state.with(events), cast, { speaker: cast.members[0] });
    await prepareHistory(scene, {
      scripts: state.runtime.sandbox.forOwner(state.stream.owner),
      tokenizer: await loadTokenizer(),
    });
  } catch {}
}
