import { readFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command } from "commander";
import { addCommands } from "../../src/cli/program.js";
import { catalogue } from "../../src/events/catalogue.js";
import * as library from "../../src/index.js";
import * as service from "../../src/server/index.js";
import { serviceStatuses } from "../../src/server/problem.js";
import { Surface } from "./surface.js";
import { exportedTypes } from "./types.js";

/** What lorelog offers today. `promised/<area>.txt` holds what it has promised. */
export const areas = { exports: packageExports, types: exportedTypes, commands, routes, events };

export const promisedFile = (area: string) => new URL(`promised/${area}.txt`, import.meta.url);

/** A command and all below it, each with the words that reach it. */
export function commandTree(command: Command, path = command.name()): [string, Command][] {
  return [[path, command], ...command.commands.flatMap((child) => commandTree(child, `${path} ${child.name()}`))];
}

function packageExports(): Surface {
  const { exports, bin } = JSON.parse(readFileSync("package.json", "utf8"));
  return new Surface()
    .add("entry points", ...Object.keys(exports))
    .add("programs", ...Object.keys(bin))
    .add("lorelog", ...Object.keys(library))
    .add("lorelog/server", ...Object.keys(service));
}

function commands(): Surface {
  const surface = new Surface();
  for (const [path, { registeredArguments, options }] of commandTree(addCommands(new Command("lorelog")))) {
    const parameters = registeredArguments.flatMap(({ required, variadic }, place) =>
      ["", !required && " optional", variadic && " repeated"].flatMap((how) =>
        how === false ? [] : `#${place + 1}${how}`,
      ),
    );
    const flags = options.flatMap(({ short, long, envVar, argChoices = [] }) => [
      ...[short, long, envVar && `$${envVar}`].filter((flag) => flag !== undefined),
      ...argChoices.map((choice) => `${long}=${choice}`),
    ]);
    surface.add(path, ...parameters, ...flags);
  }
  return surface;
}

/** The library's own error codes are `ErrorCode`, among the types. */
async function routes(): Promise<Surface> {
  const dataDir = await mkdtemp(join(tmpdir(), "lorelog-api-"));
  const engine = await library.openEngine({ dataDir });
  const server = await service.startServer(engine, { port: 0 });
  await server.close();
  await engine.close();
  await rm(dataDir, { recursive: true });
  const surface = new Surface().add("error codes", ...Object.keys(serviceStatuses));
  for (const { method, path } of server.routes) surface.add(path, method);
  return surface;
}

function events(): Surface {
  const surface = new Surface();
  for (const [type, { data }] of Object.entries(catalogue)) surface.add(type, ...Object.keys(data.shape));
  return surface;
}
