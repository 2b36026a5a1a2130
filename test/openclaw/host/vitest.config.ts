import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/openclaw/host/*.test.ts"],
    globalSetup: ["test/build.ts", "test/openclaw/host/install.ts"],
    fileParallelism: false,
    reporters: "verbose",
    testTimeout: 600_000,
    hookTimeout: 900_000,
  },
});
