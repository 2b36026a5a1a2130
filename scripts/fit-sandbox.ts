// No one version of isolated-vm builds on both Node 20 and Node 24, and a lockfile names only one. So the package is
// optional, and where the locked version did not build, npm is asked for the version that suits this Node.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

const isInstalled = () => existsSync("node_modules/isolated-vm/package.json");

if (!isInstalled()) execSync("npm update isolated-vm --no-save --include=dev --no-audit", { stdio: "inherit" });
if (!isInstalled()) {
  console.error("isolated-vm did not build. Install Python 3, make and a C++ compiler, or use Node 24.");
  process.exit(1);
}
