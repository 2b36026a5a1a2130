// No one version of isolated-vm builds on both Node 20 and Node 24, and a lockfile names only one. So the package is
// optional, and where the locked version did not build, npm is asked for the version that suits this Node.
import { execSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";

const isInstalled = () => existsSync("node_modules/isolated-vm/package.json");

if (!isInstalled()) {
  // `npm update` rewrites the lockfile, even with --no-save.
  const lockfile = readFileSync("package-lock.json");
  try {
    execSync("npm update isolated-vm --include=dev --no-audit", { stdio: "inherit" });
  } finally {
    writeFileSync("package-lock.json", lockfile);
  }
}
if (!isInstalled()) {
  console.error("isolated-vm did not build. Install Python 3, make and a C++ compiler, or use Node 24.");
  process.exit(1);
}
