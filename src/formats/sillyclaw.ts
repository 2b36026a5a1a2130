import { parse as parseLeniently } from "jsonc-parser";
import { z } from "zod";
import { hasCode, LorelogError } from "../domain/errors.js";
import { jsonSchema } from "../domain/json.js";
import { layerSourceSchema, type Preset } from "../domain/preset.js";
import type { RegexScript } from "../domain/regex-script.js";
import { inFile, parseJsonFile } from "./json-file.js";
import {
  type AnyFile,
  type FileInput,
  type ReadOptions,
  readAnyFile,
  readPreset,
  readRegexScripts,
} from "./readers.js";
import type { Read } from "./report.js";

const id = z
  .string()
  .min(1)
  .max(256)
  .regex(/^[^\p{Cc}\p{Cs}]*$/u, "expected no control characters");
const file = { schemaVersion: z.literal(2, "expected 2, the format of SillyClaw 0.3") };

const layerSchema = z.object({
  ...file,
  id,
  name: z.string(),
  source: layerSourceSchema.optional(),
  regexSource: layerSourceSchema.optional(),
  fragments: z.array(
    z.object({
      id: z.string(),
      name: z.string().optional(),
      role: z.string().default("system"),
      contentTemplate: z.string().default(""),
      marker: z.boolean().default(false),
      systemPrompt: z.boolean().default(false),
      triggerPolicy: z.array(z.string()).default([]),
      insertion: z
        .object({ kind: z.enum(["relative", "absolute"]), depth: z.number().optional(), order: z.number().optional() })
        .optional(),
      forbidOverrides: z.boolean().default(false),
    }),
  ),
  scopes: z.array(
    z.object({
      id,
      name: z.string().optional(),
      sourceScope: z.object({ characterId: z.number().optional() }).optional(),
      entries: z.array(z.object({ fragmentId: z.string(), enabled: z.boolean(), ordinal: z.number() })),
    }),
  ),
  regexRules: z
    .array(
      z.object({
        id: z.string(),
        name: z.string().optional(),
        findRegex: z.string(),
        replaceString: z.string(),
        placements: z.array(z.enum(["user-input", "ai-output"])),
        disabled: z.boolean().default(false),
        minDepth: z.number().nullish(),
        maxDepth: z.number().nullish(),
      }),
    )
    .default([]),
});
type LayerFile = z.infer<typeof layerSchema>;

const stackSchema = z.object({
  ...file,
  id: z.string().min(1).max(256),
  name: z.string(),
  layers: z
    .array(z.object({ layerId: z.string(), scopeId: z.string() }))
    .min(1)
    .max(256),
  contentBindings: jsonSchema.optional(),
});

const selections = z.record(id, z.string()).default({});
const stateSchema = z.object({
  ...file,
  defaultStackId: z.string().optional(),
  stackByAgentId: selections,
  stackBySessionKey: selections,
});

export interface SillyClawFolder {
  layers: string[];
  stacks: string[];
  state?: string;
}

/** The files that matter, if these paths are those of a SillyClaw data folder or of its `v2`. The rest is derived. */
export function sillyClawFolder(paths: readonly string[]): SillyClawFolder | undefined {
  for (const root of ["v2/", ""]) {
    const within = (folder: string) => paths.filter((path) => new RegExp(`^${root}${folder}/[^/]+\\.json$`).test(path));
    const [layers, stacks] = [within("layers"), within("stacks")];
    const state = paths.find((path) => path === `${root}state.json`);
    if (layers.length > 0 && (root || state || stacks.length > 0)) return { layers, stacks, state };
  }
  if (
    paths.includes("state.json") &&
    paths.some((path) => path.startsWith("presets/")) &&
    paths.some((path) => path.startsWith("stacks/"))
  ) {
    throw new LorelogError(
      "unsupported_format",
      "This folder is in SillyClaw's retired first format. Import the presets' own files instead.",
    );
  }
  return undefined;
}

function parse<Schema extends z.ZodType>(
  schema: Schema,
  bytes: Uint8Array,
  fileName: string | undefined,
): z.output<Schema> {
  return inFile(fileName, () => {
    const result = schema.safeParse(parseJsonFile(bytes).json);
    if (result.success) return result.data;
    const { path, message } = result.error.issues[0] as z.core.$ZodIssue;
    throw new LorelogError(
      "invalid_file",
      `${path.join(".") || "its content"}: ${message}. Correct it, and import again.`,
    );
  });
}

export const readSillyClawStack = (bytes: Uint8Array, fileName: string) => parse(stackSchema, bytes, fileName);
export const readSillyClawState = (bytes: Uint8Array, fileName: string) => parse(stateSchema, bytes, fileName);

/** A layer becomes the preset that would give it, so that it can be exported like any other. */
export function readSillyClawLayer(
  bytes: Uint8Array,
  options: ReadOptions,
): Read<Preset> & Pick<LayerFile, "id" | "source"> {
  const layer = parse(layerSchema, bytes, options.fileName);
  const { value, report } = readPreset(JSON.stringify(presetFileOf(layer)), { ...options, name: layer.name });
  const orders = layer.scopes.map(({ id, name = id, sourceScope, entries }) => ({
    characterId: sourceScope?.characterId,
    scope: { id, name },
    entries: entries
      .toSorted((a, b) => a.ordinal - b.ordinal)
      .map(({ fragmentId, enabled }) => ({ promptId: fragmentId, enabled })),
  }));
  // What a chat bound to the preset would leave out says nothing of these stacks.
  report.kept = report.kept.filter(({ detail }) => /^regex script|stay text$/.test(detail));
  report.applied = report.applied.filter(({ name }) => name !== "prompts");
  report.applied.unshift({ name: "scopes", detail: layer.scopes.map((scope) => scope.id).join(", ") || "none" });
  return { id: layer.id, source: layer.source, value: { ...value, orders, regexSource: layer.regexSource }, report };
}

function presetFileOf({ fragments, regexRules }: LayerFile): object {
  return {
    prompts: fragments.map(({ insertion, ...fragment }) => ({
      identifier: fragment.id,
      name: fragment.name,
      system_prompt: fragment.systemPrompt,
      marker: fragment.marker,
      role: fragment.role,
      content: fragment.contentTemplate,
      injection_position: insertion?.kind === "absolute" ? 1 : 0,
      injection_depth: insertion?.depth,
      injection_order: insertion?.order,
      injection_trigger: fragment.triggerPolicy,
      forbid_overrides: fragment.forbidOverrides,
    })),
    prompt_order: [],
    extensions: {
      regex_scripts: regexRules.map(({ name, placements, ...rule }) => ({
        ...rule,
        scriptName: name,
        placement: placements.map((placement) => (placement === "user-input" ? 1 : 2)),
        promptOnly: true,
      })),
    },
  };
}

const rulesOnlySchema = z.object({ extensions: z.object({ regex_scripts: z.array(z.unknown()).min(1) }) });

/** The rules of a preset, a card or a regex file, or of any JSON with `extensions.regex_scripts`, as SillyClaw allows. */
export function readRules(file: FileInput, fileName: string | undefined): Read<RegexScript[]> {
  let read: AnyFile;
  try {
    read = readAnyFile(file, { fileName });
  } catch (error) {
    if (!hasCode(error, "wrong_file_kind")) throw error;
    const bare = rulesOnlySchema.safeParse(parseLeniently(new TextDecoder().decode(Buffer.from(file))));
    if (!bare.success) throw error;
    return readRegexScripts(JSON.stringify(bare.data.extensions.regex_scripts), { fileName });
  }
  if (read.kind === "regex") return read;
  if (read.kind === "preset" || read.kind === "card") return { value: read.value.regexScripts, report: read.report };
  const message = `${fileName ?? "The file"} is a ${read.kind}. Give a preset, a card or a regex file.`;
  throw new LorelogError("wrong_file_kind", message);
}
