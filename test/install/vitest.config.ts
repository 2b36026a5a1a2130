import { defineConfig } from "vitest/config";

// On Node 20, installing from git compiles isolated-vm twice.
const timeout = 30 * 60_000;

export default defineConfig({
  test: { include: ["test/install/*.test.ts"], testTimeout: 5 * 60_000, hookTimeout: timeout, reporters: "verbose" },
});
