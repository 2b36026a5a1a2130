import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { HostApi } from "./host.js";

export const pluginId = "lorelog";

/** Something that the host's configuration withholds. */
export interface Lack {
  effect: string;
  command: string;
}

function inStateDir(path: string): string {
  const atHome = (given: string) => given.replace(/^~(?=$|[\\/])/, homedir);
  return resolve(atHome(process.env.OPENCLAW_STATE_DIR || join("~", ".openclaw")), atHome(path));
}

/** The variable comes first, as it does for the commands. */
export function dataDirOf({ pluginConfig }: HostApi): string {
  const { LORELOG_DATA_DIR } = process.env;
  return LORELOG_DATA_DIR ? resolve(LORELOG_DATA_DIR) : inStateDir(pluginConfig?.dataDir ?? pluginId);
}

export function sillyClawDirOf({ config }: HostApi): string {
  return inStateDir(config.plugins?.entries?.sillyclaw?.config?.dataDir ?? "sillyclaw");
}

export function booksOf({ pluginConfig }: HostApi, agent: string): string[] {
  const own = Object.entries(pluginConfig?.lorebooksByAgent ?? {}).find(([id]) => id === agent)?.[1];
  return [...(pluginConfig?.lorebooks ?? []), ...(own ?? [])];
}

export function missingPermission({ config }: HostApi): Lack | undefined {
  const { allowConversationAccess, allowPromptInjection = true } = config.plugins?.entries?.[pluginId]?.hooks ?? {};
  if (allowConversationAccess && allowPromptInjection) return undefined;
  const permission = allowConversationAccess ? "allowPromptInjection" : "allowConversationAccess";
  return {
    effect: `Without ${permission} the prompt hook does not run, so nothing reaches the system prompt or follows the current message.`,
    command: `openclaw config set plugins.entries.${pluginId}.hooks.${permission} true`,
  };
}

export function missingSlot({ config }: HostApi): Lack | undefined {
  const holder = config.plugins?.slots?.contextEngine ?? "legacy";
  if (holder === pluginId) return undefined;
  return {
    effect: `Hook-only mode: the context engine is "${holder}", so only the prompts that fit a hook are sent, and no rule rewrites the history.`,
    command: `openclaw config set plugins.slots.contextEngine ${pluginId}`,
  };
}

export function lackText({ effect, command }: Lack): string {
  return `${effect} Run: ${command}`;
}
