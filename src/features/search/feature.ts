import { randomId } from "../../domain/random-id.js";
import { callListener } from "../../domain/warning.js";
import type { BuildPurpose, Contribution } from "../../engine/chat/context.js";
import type { ChatState } from "../../engine/chat/state.js";
import type { Feature, Preparation, Turn } from "../../engine/generation/feature.js";
import { findOwnerStream } from "../../engine/read-model.js";
import type { Runtime } from "../../engine/runtime.js";
import type { Tool } from "../../llm/tool-loop.js";
import { headOf, reasonToSearch, searchSettingsTable } from "../../projections/search-reuse.js";
import type { SearchProgress } from "./progress.js";
import { research } from "./research.js";
import { resolveSettings, type SearchSettings, type SettingsLayer } from "./settings.js";
import { forModel, searchDefinition, visitDefinition, WebTools } from "./web/tools.js";
import type { Web } from "./web/web.js";
import { placeWebBook, webBook } from "./web-book.js";

/** Web search in a turn: an agent that researches before the prompt is built, and tools for the model itself. */
export class SearchFeature implements Feature {
  readonly name = "search";
  readonly options = ["onSearch"] as const;
  readonly web: Web;
  readonly #runtime: Runtime;
  /** For the many chats that have no settings of their own, nor their owners. */
  readonly #usual: SearchSettings;

  constructor(runtime: Runtime, web: Web) {
    this.#runtime = runtime;
    this.web = web;
    this.#usual = resolveSettings([web.settings]);
  }

  /** The engine's settings, then the owner's, then the chat's. */
  async settings(owner: string, chat?: ChatState): Promise<SearchSettings> {
    const { log, views } = this.#runtime;
    const stream = await findOwnerStream(this.#runtime, owner);
    const [version = 0] = stream ? await log.heads([stream.id]) : [];
    const own = [stream && (await views.search.at(stream.id, version)), await chat?.view("search")];
    const layers = own.flatMap((view) => view?.get(searchSettingsTable) ?? []) as SettingsLayer[];
    return layers.length === 0 ? this.#usual : resolveSettings([this.web.settings, ...layers]);
  }

  async prepare(turn: Turn, state: ChatState): Promise<Preparation | undefined> {
    const { type } = turn.request;
    const { count, lastUser: anchor } = state.messages.timeline;
    const settings = await this.settings(state.stream.owner, state);
    if (!settings.preRequestEnabled || type === "quiet" || count === 0) return undefined;

    const view = await state.view("search");
    const reason = reasonToSearch(view, type, anchor);
    if (!reason) {
      const entryCount = headOf(view)?.entries.length ?? 0;
      const reports = { search: { status: "reused" as const, calls: [], mutationCount: 0, entryCount } };
      return { events: [{ type: "search.reused", data: {} }], reports };
    }
    const started = { id: randomId(), anchor, reason, expiresAt: state.now() + settings.agentTimeoutMs };
    const work = async (chat: ChatState) => {
      const onProgress = (progress: SearchProgress) => notify(turn, progress);
      onProgress({ step: "started", reason });
      const search = await research(this.#runtime, { turn, chat, started, settings, web: this.web, onProgress });
      if (!turn.signal?.aborted && !this.#runtime.closing.aborted) onProgress({ step: "ended", report: search });
      return { search };
    };
    return { events: [{ type: "search.started", data: started }], work };
  }

  async contribute(state: ChatState, purpose: BuildPurpose): Promise<Contribution> {
    const settings = () => this.settings(state.stream.owner, state);
    const events = purpose === "replay" ? [] : await placeWebBook(state, settings);
    const tools = purpose === "call" ? this.#tools(state.stream.owner, await settings()) : [];
    return { events, books: { web: await webBook(state.with(events)) }, tools };
  }

  /** A reuse is told only now, when it is certain that the generation has started. */
  started(turn: Turn): void {
    const report = turn.reports.search;
    if (report?.status === "reused") notify(turn, { step: "ended", report });
  }

  close(): Promise<void> {
    return this.web.close();
  }

  #tools(owner: string, settings: SearchSettings): Tool[] {
    if (!settings.enabled) return [];
    const web = new WebTools(this.web, owner, settings);
    return [
      { definition: searchDefinition(), run: async (args, { signal }) => forModel(await web.search(args, [signal])) },
      { definition: visitDefinition(), run: async (args, { signal }) => forModel(await web.visit(args, [signal])) },
    ];
  }
}

/** A listener's fault must not leave a run, or a lock, open. */
function notify({ options }: Turn, progress: SearchProgress): void {
  callListener("onSearch", () => options.onSearch?.(progress));
}
