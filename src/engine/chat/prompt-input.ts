import { randomInt } from "node:crypto";
import type { AssetRef } from "../../domain/asset.js";
import type { MemberBinding } from "../../domain/bindings.js";
import { type ChatSettings, defaultSettings, mergeSettings, type SettingsPatch } from "../../domain/chat-settings.js";
import type { Lorebook } from "../../domain/lorebook.js";
import type { Message } from "../../domain/message.js";
import { type Persona, personaSchema } from "../../domain/persona.js";
import type { RegexScript } from "../../domain/regex-script.js";
import { mostWeight } from "../../domain/weight.js";
import type { Setup } from "../../projections/chat-setup.js";
import { globalBookTable, personaTable } from "../../projections/library.js";
import type { History, Member, Plan, PromptInput } from "../../prompt/index.js";
import type { BoundFiles } from "../../prompt/input.js";
import { boundPlan } from "../library/plans.js";
import type { LibrarySnapshot } from "../library/snapshot.js";
import { plainBook, plainCard, plainPlan, plainSettings, plainText } from "./plain-text.js";
import type { ChatState } from "./state.js";

export interface BoundMember extends Member {
  readonly binding: MemberBinding;
  readonly linkedBook: AssetRef | undefined;
}

/** A chat's bound preset and cards, read from one library. */
export interface BoundAssets {
  library: LibrarySnapshot;
  setup: Setup;
  plan: Plan;
  members: BoundMember[];
  /** The streams of the owners who keep an asset of this chat from being read. Most chats have none. */
  keepers: readonly string[];
  globalRegexScripts: RegexScript[];
}

export interface Moment {
  speaker: BoundMember | undefined;
  swiped?: Message;
  /** Who `{{user}}` is when no persona is bound; by default, whoever spoke last. */
  userName?: string;
  seed?: number;
  now?: number;
}

const fullSettings = new WeakMap<SettingsPatch, ChatSettings>();
const noScripts: RegexScript[] = [];
const unnamedPersona = personaSchema.parse({ name: "User" });

export function settingsOf({ settings }: Setup): ChatSettings {
  const full = fullSettings.get(settings) ?? mergeSettings(defaultSettings, settings);
  fullSettings.set(settings, full);
  return full;
}

export function newSeed(): number {
  return randomInt(2 ** 32);
}

/** Every use of a chat's files begins here, so this is where those that must not run are made plain text. */
export async function loadBoundAssets(library: LibrarySnapshot, setup: Setup): Promise<BoundAssets> {
  const { bindings } = setup;
  const plan = await boundPlan(library, bindings);
  const members: BoundMember[] = [];
  for (const binding of bindings.members) {
    const card = await library.asset("card", binding.card);
    const linkedBook = card.linkedBook ? await library.linkedBook(binding.card, card.linkedBook) : undefined;
    members.push({ binding, muted: binding.muted, card, linkedBook });
  }
  const books = [...Object.values(chatBooks(library, setup)).flat(), ...members.flatMap(memberBooks)];
  for (const book of books) await library.admit("lorebook", book);

  const keepers = [...new Set([...(setup.keepers ?? []), ...library.keepers])];
  const globalRegexScripts = keepers.length === 0 ? await library.globalRegexScripts() : noScripts;
  const bound = { library, setup, plan, members, keepers, globalRegexScripts };
  if (keepers.length === 0) return bound;
  const { preset, stack } = bindings;
  const planAuthor = stack?.stream ?? (preset ? await library.authorOf("preset", preset) : library.sharedStream);
  if (!mayRunCode(bound, planAuthor)) bound.plan = plainPlan(plan);
  for (const [index, member] of members.entries()) {
    const author = await library.authorOf("card", member.binding.card);
    if (!mayRunCode(bound, author)) members[index] = { ...member, card: plainCard(member.card) };
  }
  return bound;
}

/** Code runs only for an author who could read all of the chat's files anyway: the administrator, or the one keeper. */
function mayRunCode({ library, keepers }: BoundAssets, author: string | undefined): boolean {
  return author === library.sharedStream || keepers.every((keeper) => keeper === author);
}

/** Text that the chat's owner wrote, and whose placeholders are expanded. */
export function ownersText({ keepers }: BoundAssets, text: string | undefined): string | undefined {
  return text && keepers.length > 0 ? plainText(text) : text;
}

function chatBooks(library: LibrarySnapshot, { bindings }: Setup) {
  const persona = bindings.persona?.book && library.linked("lorebook", bindings.persona.book);
  return { chat: bindings.books, persona: persona ? [persona] : [], global: library.own(globalBookTable) ?? [] };
}

function memberBooks({ linkedBook, binding }: BoundMember): AssetRef[] {
  return linkedBook ? [linkedBook, ...binding.books] : binding.books;
}

export async function latestBoundAssets(state: ChatState, given?: LibrarySnapshot): Promise<BoundAssets> {
  const library = given ?? (await state.library());
  return loadBoundAssets(library, await withFollowedPersona(library, state.setup));
}

/** The setup with its followed persona as that is now. One that has been deleted stays as the chat last had it. */
export async function withFollowedPersona(library: LibrarySnapshot, setup: Setup): Promise<Setup> {
  const { bindings } = setup;
  const saved = bindings.followsPersona && library.own(personaTable)?.find(({ id }) => id === bindings.followsPersona);
  return saved ? { ...setup, bindings: { ...bindings, persona: await library.persona(saved) } } : setup;
}

export function regexScriptsOf(bound: BoundAssets): (readonly RegexScript[])[] {
  return [bound.globalRegexScripts, bound.plan.regexScripts, ...bound.members.map(({ card }) => card.regexScripts)];
}

/** The part of a build's input that does not depend on the messages or the store. */
export async function loadBoundFiles(bound: BoundAssets, speaker: BoundMember | undefined): Promise<BoundFiles> {
  const { library, setup, plan, members, keepers } = bound;
  const book = async (ref: AssetRef): Promise<Lorebook> => {
    const value = await library.asset("lorebook", ref);
    return keepers.length === 0 || mayRunCode(bound, await library.authorOf("lorebook", ref))
      ? value
      : plainBook(value);
  };
  const books = (refs: readonly AssetRef[]) => Promise.all(refs.map(book));
  const { chat, persona, global } = chatBooks(library, setup);
  const embedded = speaker?.card.embeddedBook && !speaker.linkedBook ? [speaker.card.embeddedBook] : [];
  return {
    plan,
    settings: keepers.length === 0 ? settingsOf(setup) : plainSettings(settingsOf(setup)),
    speaker: speaker?.card,
    group: setup.bindings.group ? members : undefined,
    books: {
      chat: await books(chat),
      persona: await books(persona),
      character: speaker ? [...embedded, ...(await books(memberBooks(speaker)))] : [],
      global: await books(global),
    },
  };
}

export async function loadPromptInput(state: ChatState, bound: BoundAssets, moment: Moment): Promise<PromptInput> {
  const { library, setup } = bound;
  const { speaker, swiped, seed = newSeed(), now = state.now() } = moment;
  const history = await historyOf(state);
  const store = await state.store();
  return {
    ...(await loadBoundFiles(bound, speaker)),
    stream: state.stream,
    chatId: state.stream.alias,
    chatSeed: setup.seed,
    persona: personaOf(setup, moment.userName ?? history.lastUser?.name),
    globalRegexScripts: bound.globalRegexScripts,
    history,
    swiped,
    variables: store.variables,
    globalVariables: (await library.globalVariables()).variables,
    timers: store.timers,
    seed,
    now,
  };
}

function personaOf({ bindings, settings }: Setup, userName: string | undefined): Persona {
  if (settings.multiUser && bindings.persona && userName) return { ...bindings.persona, name: userName };
  return bindings.persona ?? (userName ? { ...unnamedPersona, name: userName } : unnamedPersona);
}

export async function historyOf(state: ChatState): Promise<History> {
  const { messages } = state;
  const { count, visibleCount, userCount, first, lastUser, lastCharacter } = messages.timeline;
  return {
    count,
    visibleCount,
    userCount,
    first: await messages.get(first),
    lastUser: await messages.get(lastUser),
    lastCharacter: await messages.get(lastCharacter),
    newest: (wanted) => messages.newest(wanted, mostWeight.chat),
    async variablesBefore(messageId) {
      const version = Math.min((messages.row(messageId)?.body.added ?? 1) - 1, state.events.committed);
      return (version > 0 ? await (await state.at(version)).store() : await state.store()).variables;
    },
  };
}
