import { delegateCompactionToRuntime } from "openclaw/plugin-sdk/core";
import type { HostApi } from "./host.js";
import { register } from "./plugin.js";
import { pluginId } from "./settings.js";

export default {
  id: pluginId,
  name: pluginId,
  register: (api: HostApi): void => register(api, delegateCompactionToRuntime),
};
