import type { PromptMessage } from "../domain/generation.js";
import type { Filled } from "./budget.js";
import { exampleCharacter, exampleUser } from "./examples.js";
import type { Scene } from "./scene.js";

/** For models that need a user message where the prompt has none. */
const opener: PromptMessage = { role: "user", content: "[Start a new chat]" };

function joinNeighbours(
  messages: readonly PromptMessage[],
  separator: string,
  belongTogether: (earlier: PromptMessage, later: PromptMessage) => boolean,
): PromptMessage[] {
  const joined: PromptMessage[] = [];
  for (const message of messages) {
    const last = joined.at(-1);
    if (last && belongTogether(last, message)) {
      joined[joined.length - 1] = { role: last.role, content: last.content + separator + message.content };
    } else {
      joined.push(message);
    }
  }
  return joined;
}

function squash({ messages, apart }: Filled): PromptMessage[] {
  const joinable = (message: PromptMessage) => message.role === "system" && !message.name && !apart.has(message);
  const kept = messages.filter(({ role, content }) => content || role !== "system");
  return joinNeighbours(kept, "\n", (earlier, later) => joinable(earlier) && joinable(later));
}

function merge(messages: readonly PromptMessage[]): PromptMessage[] {
  const merged = joinNeighbours(messages, "\n\n", (earlier, later) => earlier.role === later.role);
  return merged.length > 0 ? merged : [{ ...opener }];
}

/** Turns a `name` into a prefix. With `single`, the two sides are named too, and everything is the user's. */
function withPrefix({ role, name, content }: PromptMessage, scene: Scene, single: boolean): PromptMessage {
  let text = content;
  const prefix = (speaker: string | undefined) => {
    if (speaker && !text.startsWith(`${speaker}: `)) text = `${speaker}: ${text}`;
  };
  const prefixCharacter = () => {
    if (!scene.group?.some(({ card }) => text.startsWith(`${card.name}: `))) prefix(scene.speaker?.name);
  };
  if (role !== "system") prefix(name);
  else if (name === exampleCharacter) prefixCharacter();
  else if (name === exampleUser) prefix(scene.persona.name);
  if (single && role === "assistant") prefixCharacter();
  if (single && role === "user") prefix(scene.persona.name);
  return { role: single ? "user" : role, content: text };
}

function withUserFirst(messages: PromptMessage[]): PromptMessage[] {
  const position = messages[0]?.role === "system" ? 1 : 0;
  return messages[position]?.role === "user" ? messages : messages.toSpliced(position, 0, { ...opener });
}

/** Drops empty messages, and reshapes the rest as the preset asks. */
export function postProcess(filled: Filled, scene: Scene): PromptMessage[] {
  const { squashSystemMessages, postProcessing } = scene.plan;
  const messages = (squashSystemMessages ? squash(filled) : filled.messages).filter(({ content }) => content);
  if (postProcessing === "none") return messages;
  const mode = postProcessing.replace("-tools", "");
  const merged = merge(messages.map((message) => withPrefix(message, scene, mode === "single")));
  if (mode === "merge" || mode === "single") return merged;
  const demoted = merged.map((message, index) =>
    index > 0 && message.role === "system" ? { ...message, role: "user" as const } : message,
  );
  return merge(mode === "strict" ? withUserFirst(demoted) : demoted);
}
