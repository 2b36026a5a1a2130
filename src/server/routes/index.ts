import type { Api } from "../api.js";
import { assetRoutes } from "./assets.js";
import { chatRoutes } from "./chats.js";
import { fileRoutes } from "./files.js";
import { globalRoutes } from "./globals.js";
import { messageRoutes } from "./messages.js";
import { storeRoutes } from "./store.js";

export const routeGroups: ((api: Api) => void | Promise<void>)[] = [
  chatRoutes,
  messageRoutes,
  storeRoutes,
  assetRoutes,
  globalRoutes,
  fileRoutes,
];
