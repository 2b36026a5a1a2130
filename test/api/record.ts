// Adds what is new to the promised API. It takes nothing out: to break a promise, edit its line.
import { existsSync, writeFileSync } from "node:fs";
import { areas, promisedFile } from "./areas.js";
import { Surface } from "./surface.js";

for (const [area, current] of Object.entries(areas)) {
  const file = promisedFile(area);
  const promised = existsSync(file) ? Surface.read(file) : new Surface();
  const today = await current();
  console.log(`${area}: ${today.without(promised).length} new, ${promised.without(today).length} gone`);
  writeFileSync(file, `${promised.merge(today).lines().join("\n")}\n`);
}
