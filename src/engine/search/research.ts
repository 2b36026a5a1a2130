import { auditTime, exhaustMap, interval, merge } from "rxjs";
import type { z } from "zod";
import { messageOf } from "../../domain/errors.js";
import type { EventData } from "../../events/catalogue.js";
import type { Model } from "../../llm/model.js";
import { headOf, runTable } from "../../projections/search-reuse.js";
import { Agent, type Work } from "../../search/agent.js";
import { withDeadline } from "../../search/deadline.js";
import { Notebook } from "../../search/notebook.js";
import type { SearchProgress, SearchReport } from "../../search/progress.js";
import type { SearchSettings } from "../../search/settings.js";
import { cut } from "../../search/text.js";
import { WebTools } from "../../search/tools.js";
import { type Decision, runCommand } from "../chat-command.js";
import { ChatState } from "../chat-state.js";
import type { promptOptionsSchema } from "../turn.js";
import { agentContext } from "./agent-context.js";
import { chatSearchSettings } from "./layered-settings.js";
import { loadEntries } from "./search-state.js";

export interface ResearchRequest extends z.output<typeof promptOptionsSchema> {
  signal?: AbortSignal;
  onSearch?: (progress: SearchProgress) => void;
  /** The generation's own model, for an agent that has no connection. */
  model?: () => Model | Promise<Model>;
}

type Started = EventData<"search.started">;

const pollMs = 250;
const longestError = 2000;

/** Runs the agent on the chat as it was at the run's start, and records how that ended. */
export async function research(state: ChatState, started: Started, request: ResearchRequest): Promise<SearchReport> {
  const { runtime, stream } = state;
  const settings = await chatSearchSettings(state);
  const notebook = new Notebook(await loadEntries(state, headOf(await state.view(runtime.views.search))?.entries));
  const work: Work = { notebook, calls: [], run: {}, summary: "" };
  const stop = new AbortController();
  const watch = watchRun(state, started.id, stop);
  const ms = settings.agentTimeoutMs;
  const late = () => new Error(`The agent took over ${ms} ms. Raise agentTimeoutMs, or give it a faster model.`);
  const failure = await withDeadline({ ms, late, outer: [stop.signal, request.signal, runtime.closing] }, (signal) =>
    runAgent(state, settings, work, { ...request, signal }),
  ).catch((error: unknown) => cut(messageOf(error), longestError));
  watch.unsubscribe();

  const cancelled = request.signal?.aborted || runtime.closing.aborted;
  const end = async (latest: ChatState): Promise<Decision & Pick<SearchReport, "status" | "error">> => {
    const stopped = cancelled || (await isOver(latest, started.id));
    const changes = cancelled ? { written: [], removed: [] } : notebook.changes;
    const data = { id: started.id, ...changes, calls: work.calls, run: work.run };
    if (stopped) return { status: "stopped", events: [{ type: "search.abandoned", data }] };
    if (failure === undefined) {
      return { status: "searched", events: [{ type: "search.completed", data: { ...data, summary: work.summary } }] };
    }
    return {
      status: "failed",
      error: failure,
      events: [{ type: "search.abandoned", data: { ...data, error: failure } }],
    };
  };
  const { status = "stopped", error } = (await runCommand(runtime, stream, end)).decision ?? {};
  return {
    status,
    reason: started.reason,
    ...(error !== undefined && { error }),
    summary: work.summary,
    calls: structuredClone(work.calls),
    mutationCount: notebook.mutationCount,
    entryCount: notebook.entries.length,
  };
}

async function runAgent(
  state: ChatState,
  settings: SearchSettings,
  work: Work,
  request: ResearchRequest & { signal: AbortSignal },
): Promise<undefined> {
  const { type, speaker, seed, now, signal, onSearch } = request;
  const model = await agentModel(state, settings, request);
  if (settings.agentApiPresetName) work.run.connection = settings.agentApiPresetName;
  const shown = await agentContext(state, { type, speaker, seed, now }, settings);
  const onProgress = (progress: SearchProgress) => void (signal.aborted || onSearch?.(progress));
  await new Agent(
    { ...shown, model, settings, web: new WebTools(state.runtime.web, settings), signal, onProgress },
    work,
  ).run();
}

async function agentModel({ runtime, stream }: ChatState, settings: SearchSettings, request: ResearchRequest) {
  const { models } = runtime;
  if (settings.agentApiPresetName) return models.get(settings.agentApiPresetName, stream.owner);
  return (await request.model?.()) ?? models.get(undefined, stream.owner);
}

async function isOver(state: ChatState, id: string): Promise<boolean> {
  const run = (await state.view(state.runtime.views.search)).get(runTable);
  return run?.id !== id || run.stopped === true;
}

/** A stop, or a newer run, may come from any process, so it is looked for in the log. */
function watchRun({ runtime, stream }: ChatState, id: string, stop: AbortController) {
  const check = async () => isOver(await ChatState.latest(runtime, stream), id);
  return merge(runtime.log.committed$.pipe(auditTime(20)), interval(pollMs))
    .pipe(exhaustMap(check))
    .subscribe({
      next: (over) => over && stop.abort(new Error("The agent was stopped.")),
      error: (error) => stop.abort(error),
    });
}
