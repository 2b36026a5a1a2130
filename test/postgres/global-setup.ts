import type { TestProject } from "vitest/node";
import { someServer } from "./throwaway-server.js";

declare module "vitest" {
  interface ProvidedContext {
    serverUrl: string;
  }
}

export default async function setUp(project: TestProject): Promise<() => Promise<void>> {
  const server = await someServer();
  project.provide("serverUrl", server.url);
  return server.close;
}
