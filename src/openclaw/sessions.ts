import { randomUUID } from "node:crypto";
import type { Diagnostic } from "../index.js";
import type { AssembleParams, HookContext, Hooks, HookText, HostApi, HostMessage, SessionRef } from "./host.js";
import { mirror } from "./mirror.js";
import { type Placed, placeInEngine, placeInHook, sameWords } from "./placement.js";
import { type OpenTurn, ProcessState } from "./process-state.js";
import { chatIdOf, completeTurn, findBooks, findChat, readyChat } from "./session-chat.js";
import { booksOf, dataDirOf, lackText, missingPermission, missingSlot } from "./settings.js";
import { countableTexts, linesOf } from "./transcript.js";

/** For a host that does not say. It only sizes the lore budget and how far back rules reach. */
const usualContext = 128_000;
/** An agent may work for hours. The session's next turn frees the chat in any case. */
const longestTurnMs = 86_400_000;

type TurnInput = AssembleParams & { prompt: string; agentId?: string; workspaceDir?: string };

/** The steps of agents' turns. None of them rejects: a failure is logged, and the turn goes on without us. */
export class Sessions {
  readonly #api: HostApi;
  readonly #state: ProcessState;

  constructor(api: HostApi) {
    this.#api = api;
    this.#state = new ProcessState(dataDirOf(api));
  }

  async assemble(params: AssembleParams, workspaceDir: string | undefined) {
    const { prompt } = params;
    const placed =
      prompt === undefined
        ? undefined
        : await this.#step(params, "build the prompt", () =>
            this.#begin({ ...params, prompt, workspaceDir }, "engine"),
          );
    const messages = placed?.messages ?? params.messages;
    const estimate = await this.#step(params, "count tokens", async () => {
      const { countTokens } = await import("../index.js");
      return countTokens([...messages.flatMap(countableTexts), ...Object.values(placed?.hook ?? {}).filter(Boolean)]);
    });
    return { messages, estimatedTokens: estimate ?? 0 };
  }

  /** The hook runs after the engine, and takes its share of that build. It builds only when the engine did not run. */
  hookText(event: Parameters<Hooks["before_prompt_build"]>[0], context: HookContext): Promise<HookText | undefined> {
    const { turns } = this.#state.shared;
    const { runId = randomUUID(), modelId: model, contextTokenBudget: tokenBudget } = context;
    return this.#step(context, "build the prompt", async () => {
      const known = turns.get(chatIdOf(context));
      if (!known || (known.runId ?? runId) !== runId) {
        await this.#begin(
          { ...context, prompt: event.prompt, messages: event.messages, model, tokenBudget },
          "hook",
          runId,
        );
      } else known.runId = runId;
      return turns.get(chatIdOf(context))?.hook;
    });
  }

  async commit(session: SessionRef, messages: HostMessage[], key: string): Promise<"committed" | "duplicate"> {
    const outcome = await this.#step(session, "log the turn", () => this.#complete(session, messages, key));
    return outcome ?? "committed";
  }

  /** Without the engine there is no `commitTurn`, and this is all that we hear of a turn's end. */
  runEnded({ messages, success }: Parameters<Hooks["agent_end"]>[0], context: HookContext): Promise<void> {
    return this.#step(context, "log the turn", async () => {
      const turn = this.#state.shared.turns.get(chatIdOf(context));
      if (turn?.by !== "hook" || !success) return;
      const asked = linesOf(messages).filter(({ role }) => role === "user");
      const start = asked.findLast(({ text }) => text.includes(turn.prompt)) ?? asked.at(-1);
      await this.#complete(context, messages.slice(start?.index), turn.runId ?? randomUUID());
    });
  }

  /** What to deliver in place of this text, if it is a reply that macros or rules changed. */
  async delivered(sessionKey: string | undefined, text: string | undefined): Promise<string | undefined> {
    if (sessionKey === undefined || text === undefined) return undefined;
    return this.#step({ sessionKey }, "rewrite the reply", async () => {
      const rewrite = this.#state.shared.rewrites.get(sessionKey);
      return rewrite && sameWords(rewrite.raw, text) ? rewrite.text : undefined;
    });
  }

  close(): Promise<void> {
    return this.#state.close();
  }

  async #begin(input: TurnInput, by: OpenTurn["by"], runId?: string): Promise<Placed | undefined> {
    const api = this.#api;
    const { sessionKey, prompt, messages, model, workspaceDir } = input;
    const turn: OpenTurn = { by, prompt, runId };
    this.#state.shared.turns.set(chatIdOf(input), turn);
    this.#state.shared.rewrites.delete(sessionKey ?? "");
    const agent = input.agentId ?? /^agent:([^:]+):/.exec(sessionKey ?? "")?.[1] ?? "main";
    const engine = await this.#state.engine();
    const active = await engine.stacks.active({ agent, session: sessionKey?.slice(0, 256) });
    if (active.scope === "none") return undefined;

    const books = await findBooks(engine, booksOf(api, agent));
    for (const book of books.missing)
      this.#warnOnce(`There is no lorebook "${book}". Import it, or correct the plugin's config.`);
    const context = Math.floor(input.tokenBudget || usualContext);
    const stack = active.stackId;
    const chat = await readyChat(engine, input, { agent, stack, books: books.ids, context, model, workspaceDir });
    const lines = linesOf(messages);
    const mirrored = await mirror(chat, lines, prompt);
    const generation = await chat.beginGeneration({ timeoutMs: longestTurnMs });
    const [explained, { rows }] = await Promise.all([chat.replay.explain(generation.id), engine.stacks.preview(stack)]);
    const built = { prompt: explained, rows, lines, ...mirrored };

    const lack = by === "engine" ? missingPermission(api) : missingSlot(api);
    if (lack) this.#warnOnce(lackText(lack));
    else if (by === "hook") this.#warnOnce("Hook-only mode: the host did not call the context engine for this turn.");
    const placed = by === "engine" ? placeInEngine(built, messages, !lack) : placeInHook(built, messages);
    turn.hook = placed.hook;
    for (const name of placed.unsent) this.#warnOnce(`"${name}" is not sent: OpenClaw has no assistant prefill.`);
    this.#report(generation.prompt.diagnostics);
    if (api.pluginConfig?.debug) {
      const sizes = `${generation.prompt.tokens} tokens, ${placed.messages.length} messages`;
      api.logger.info(
        `lorelog: ${chat.id} uses the ${active.scope} stack ${stack} by ${by} (${active.cacheSource}): ${sizes}`,
      );
    }
    return placed;
  }

  async #complete(session: SessionRef, messages: HostMessage[], key: string): Promise<"duplicate" | undefined> {
    const { turns, rewrites } = this.#state.shared;
    // A generation that is open although this turn built nothing is an earlier, failed turn's.
    const turn = turns.get(chatIdOf(session));
    if (turn && !turn.hook) return undefined;
    const chat = await findChat(await this.#state.engine(), session);
    const reply = chat && (await completeTurn(chat, linesOf(messages), key));
    if (reply === "duplicate") return reply;
    turns.delete(chatIdOf(session));
    if (!reply) return undefined;
    this.#report(reply.diagnostics);
    const { raw, text } = reply;
    if (session.sessionKey && !sameWords(raw, text)) rewrites.set(session.sessionKey, { raw, text });
    return undefined;
  }

  async #step<T>(session: SessionRef, task: string, work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await this.#state.inOrder(session.sessionKey ?? chatIdOf(session), work);
    } catch (error) {
      const cause = error instanceof Error ? error.message : String(error);
      this.#api.logger.error(`lorelog: could not ${task} for ${session.sessionKey}, and the turn goes on: ${cause}`);
      return undefined;
    }
  }

  #report(diagnostics: readonly Diagnostic[]): void {
    for (const { severity, code, item, message } of diagnostics) {
      if (severity !== "info") this.#warnOnce(`${item === undefined ? "" : `In "${item}": `}${message} (${code})`);
    }
  }

  #warnOnce(message: string): void {
    const { warned } = this.#state.shared;
    if (!warned.has(message)) this.#api.logger.warn(`lorelog: ${message}`);
    warned.set(message, true);
  }
}
