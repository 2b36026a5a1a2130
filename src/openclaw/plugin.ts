import type { ContextEngine, HostApi } from "./host.js";
import { Sessions } from "./sessions.js";
import { pluginId } from "./settings.js";

const descriptors = [
  { name: "lorelog", description: "Manage presets, stacks and lorebooks, and replay sessions", hasSubcommands: true },
  { name: "sillyclaw", description: "The lorelog commands with SillyClaw's defaults", hasSubcommands: true },
];

const info: ContextEngine["info"] = {
  id: pluginId,
  name: pluginId,
  ownsCompaction: false,
  // Without both, the host skips the engine and tells the user nothing.
  transcriptSemantics: {
    currentTurnFence: "before-current-turn-entry-v1",
    turnAdvancementIdempotency: "atomic-idempotent-v1",
  },
};

/** The first turn loads the library. On a busy machine that can pass the host's 15 s, and the turn would lose its prompts. */
const promptHookMs = 120_000;

/** The host calls this in several copies of the plugin, and may use any part of any. So it opens nothing. */
export function register(api: HostApi, compact: ContextEngine["compact"]): void {
  const sessions = new Sessions(api);
  api.registerContextEngine(pluginId, ({ workspaceDir }) => ({
    info,
    assemble: (params) => sessions.assemble(params, workspaceDir),
    commitTurn: async (params) => ({ status: await sessions.commit(params, params.messages, params.advancementKey) }),
    ingest: async () => ({ ingested: false }),
    compact,
  }));
  api.on("before_prompt_build", (event, context) => sessions.hookText(event, context), { timeoutMs: promptHookMs });
  api.on("agent_end", (event, context) => sessions.runEnded(event, context));
  api.on("reply_payload_sending", async ({ payload, sessionKey }, context) => {
    const text = await sessions.delivered(sessionKey ?? context.sessionKey, payload.text);
    return text === undefined ? undefined : { payload: { ...payload, text } };
  });
  api.registerCli(async ({ program }) => (await import("./commands.js")).mount(program, api, descriptors), {
    descriptors,
  });
  api.lifecycle?.onDispose?.(() => sessions.close());
}
