import type { Api } from "../api.js";
import { chatRoutes } from "./chats.js";

export const routeGroups: ((api: Api) => void | Promise<void>)[] = [chatRoutes];
