import type { z } from "zod";
import { noBindings } from "../../domain/bindings.js";
import type { Lorebook, LoreEntry } from "../../domain/lorebook.js";
import type { History, Scene } from "../../prompt/index.js";
import type { Brief } from "../../search/agent.js";
import { recentMessages } from "../../search/agent-prompts.js";
import type { SearchSettings } from "../../search/settings.js";
import type { ChatState } from "../chat-state.js";
import { boundPlan } from "../plans.js";
import { buildScene, buildTurn, type promptOptionsSchema, type Turn } from "../turn.js";

/** What the agent is shown. The builds that make it store nothing, so their macros' writes are dropped. */
export async function agentContext(
  state: ChatState,
  options: z.output<typeof promptOptionsSchema>,
  settings: SearchSettings,
): Promise<Pick<Brief, "context" | "assignment">> {
  const turn = await buildTurn(state, options);
  const { shelf } = turn.cast;
  const preset = settings.agentPresetName ? await shelf.ref("preset", settings.agentPresetName) : undefined;
  const plan = preset ? await boundPlan(shelf, { ...noBindings, preset }) : turn.scene.plan;
  const books = activeLore(turn.scene, new Set(settings.includeWorldInfoWithPreset ? turn.built.record.lore : []));
  const { built } = await buildScene(state, { ...turn.scene, plan, books, ...withoutChat(turn) }, { type: "quiet" });
  // Hidden messages are left out, so a few more are read.
  const recent = (await turn.scene.history.newest(4 * recentMessages)).filter(({ hidden }) => !hidden);
  return {
    context: {
      // A preset's closing assistant message would have the agent speak as the character.
      messages: built.messages.slice(0, built.messages.findLastIndex(({ role }) => role !== "assistant") + 1),
      maxResponse: Math.max(plan.maxResponse, leastResponse),
      samplers: { ...plan.samplers, prefill: undefined },
    },
    assignment: {
      type: options.type,
      latestUser: turn.scene.history.lastUser,
      recent: recent.slice(0, recentMessages).reverse(),
    },
  };
}

/** A chat's own reply length would cut a tool call short. */
const leastResponse = 2048;

function withoutChat({ scene }: Turn): Pick<Scene, "history" | "swiped" | "timers"> {
  const empty = { count: 0, visibleCount: 0, userCount: 0, first: undefined };
  const { lastUser, lastCharacter } = scene.history;
  const history: History = { ...empty, lastUser, lastCharacter, newest: async () => [] };
  return { history, swiped: undefined, timers: [] };
}

/** The entries that the coming prompt activates. The agent's own are in its task, whole. */
function activeLore({ books }: Scene, active: ReadonlySet<string>): Scene["books"] {
  const narrowed = (list: readonly Lorebook[]) =>
    list.flatMap((book) => {
      const entries = book.entries.filter(({ uid }) => active.has(`${book.name}.${uid}`)).map(unconditional);
      return entries.length > 0 ? [{ ...book, entries }] : [];
    });
  const seen = new Set<Lorebook>();
  const once = (list: readonly Lorebook[]) => narrowed(list.filter((book) => !seen.has(book) && seen.add(book)));
  return {
    global: once(books.global),
    chat: once(books.chat),
    persona: once(books.persona),
    character: once(books.character),
  };
}

function unconditional(entry: LoreEntry): LoreEntry {
  const inChat = entry.position === "in-chat" || entry.position === "note-top" || entry.position === "note-bottom";
  return {
    ...entry,
    position: inChat ? "after-character" : entry.position,
    constant: true,
    probability: undefined,
    group: "",
    delay: 0,
    recursionLevel: 0,
    triggers: [],
  };
}
