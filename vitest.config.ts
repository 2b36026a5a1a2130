import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: ["test/postgres/**", "test/openclaw/host/**", "test/install/**"],
    // A developer's own model must never get a test's request.
    env: { LORELOG_MODEL: "" },
    globalSetup: "test/build.ts",
    // Most tests wait for other processes, so no core is kept back.
    maxWorkers: availableParallelism(),
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
