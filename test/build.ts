import { execSync } from "node:child_process";

/** The sandbox process and the CLI run from `dist`, so the tests need a current build. */
export default function build(): void {
  execSync("npx tsc --noCheck --declaration false && npx tsx scripts/bundle.ts", { stdio: "inherit" });
}
