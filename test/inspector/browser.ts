import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";

const names = ["chromium", "chromium-browser", "google-chrome"];
const folders = process.env.PATH?.split(delimiter) ?? [];

export const chromiumPath =
  process.env.CHROMIUM ?? names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);

/** It can reach nothing but loopback. */
export function launchChromium(): Promise<Browser> {
  if (!chromiumPath) throw new Error("Chromium is not on PATH. Install it, or set CHROMIUM to its path.");
  const quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];
  return chromium.launch({
    executablePath: chromiumPath,
    args: [...quiet, "--disable-gpu", "--no-first-run", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
}
