import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import type { ContextEngine, Hooks, HostApi, HostMessage, PluginConfig } from "../../src/openclaw/host.js";
import { register } from "../../src/openclaw/plugin.js";
import { ProcessState } from "../../src/openclaw/process-state.js";
import { textOf } from "../../src/openclaw/transcript.js";
import { temporaryDir } from "../support/engine.js";
import { workspaceFiles } from "./story.js";

export const user = (content: string): HostMessage => ({ role: "user", content });
export const assistant = (text: string, ...more: { type: string; id?: string }[]): HostMessage => ({
  role: "assistant",
  content: [{ type: "text", text }, ...more],
});

export interface HostOptions {
  slot?: boolean;
  permission?: boolean;
  config?: PluginConfig;
}

export function apiOf(dataDir: string, { slot = true, permission = true, config }: HostOptions = {}) {
  const entries = {
    lorelog: { hooks: { allowConversationAccess: permission } },
    sillyclaw: { config: { dataDir: join(dataDir, "..", "sillyclaw") } },
  };
  return {
    config: { plugins: { slots: slot ? { contextEngine: "lorelog" } : {}, entries } },
    pluginConfig: { dataDir, ...config },
  } as HostApi;
}

/** Calls the plugin as OpenClaw does: the engine in one copy, then the hooks in another. */
export async function standInHost(preset: string | undefined, options: HostOptions = {}) {
  const { slot = true, permission = true } = options;
  const root = await temporaryDir();
  const [dataDir, workspaceDir] = [join(root, "data"), join(root, "workspace")];
  await mkdir(workspaceDir);
  for (const [name, text] of Object.entries(workspaceFiles)) await writeFile(join(workspaceDir, name), text);

  const log: string[] = [];
  const note = (line: string) => void log.push(line);
  const load = () => {
    const copy = {} as { hooks: Hooks; engine: () => ContextEngine; dispose: () => Promise<void> };
    const api: HostApi = {
      ...apiOf(dataDir, options),
      logger: { info: note, warn: note, error: note },
      lifecycle: { onDispose: (dispose) => Object.assign(copy, { dispose }) },
      on: (name, handler) => Object.assign(copy, { hooks: { ...copy.hooks, [name]: handler } }),
      registerContextEngine: (_, factory) => Object.assign(copy, { engine: () => factory({ workspaceDir }) }),
      registerCli: () => {},
    };
    register(api, async () => "compacted by the host");
    onTestFinished(() => copy.dispose());
    return copy;
  };
  const [{ engine: contextEngine }, { hooks }] = [load(), load()];
  const state = new ProcessState(dataDir);
  onTestFinished(() => state.close());
  const engine = await state.engine();
  if (preset) await engine.stacks.use(`${(await engine.presets.import(preset, { id: "story" })).id}--default`);

  let runs = 0;
  function session(sessionKey = "agent:main:a", sessionId = "1") {
    const ref = { sessionKey, sessionId };
    const history: HostMessage[] = [];
    async function begin(prompt: string, tokenBudget = 8000) {
      const runId = `run-${++runs}`;
      const context = { ...ref, runId, workspaceDir, agentId: sessionKey.split(":")[1] };
      const assembled = slot
        ? await contextEngine().assemble({ ...ref, messages: structuredClone(history), prompt, tokenBudget })
        : undefined;
      const messages = assembled?.messages ?? history;
      const hook = permission ? await hooks.before_prompt_build({ prompt, messages }, context) : undefined;
      const commit = (turn: HostMessage[]) =>
        contextEngine().commitTurn({ ...ref, advancementKey: runId, messages: turn });
      async function end(turn = [user(prompt), assistant("An apple.")]) {
        history.push(...turn);
        if (permission) await hooks.agent_end({ messages: history, success: true }, context);
        if (slot) await commit(turn);
      }
      const sent = messages.map((message) => `${message.role}: ${textOf(message)}`);
      return { ...hook, messages, sent, estimatedTokens: assembled?.estimatedTokens, end, commit };
    }
    async function say(prompt: string) {
      const turn = await begin(prompt);
      await turn.end();
      return turn;
    }
    return { history, begin, say, chat: () => engine.chats.find(sessionKey) };
  }
  return { engine, hooks, contextEngine, log, dataDir, workspaceDir, session, ...session() };
}
