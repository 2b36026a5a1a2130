import { z } from "zod";
import type { SearchSettingsPatch } from "../../index.js";
import { idSchema } from "../../schemas.js";
import type { Api } from "../api.js";
import { noContent } from "../openapi.js";
import { chatOf, chatParams, chatToRead, commandHeaders, commandOptions, limited } from "../request.js";
import { time } from "../resources.js";

const tags = ["search"];

const queryBody = z.strictObject({
  query: z.string(),
  max_results: z.int().optional(),
  safe_search: z.enum(["off", "moderate", "strict"]).optional().describe("No looser than the setting."),
  time_range: z.enum(["day", "week", "month", "year"]).optional(),
  region: z.string().optional().describe("Such as us-en."),
});
const resultsSchema = z.object({
  provider: z.string(),
  query: z.string(),
  result_count: z.int(),
  results: z.array(z.object({ title: z.string(), url: z.string(), snippet: z.string(), source: z.string() })),
});
const visitBody = z.strictObject({ url: z.string(), max_chars: z.int().optional().describe("0 keeps all.") });
const visitedSchema = z.object({
  url: z.string(),
  final_url: z.string(),
  title: z.string(),
  text: z.string(),
  total_chars: z.int(),
  truncated: z.boolean(),
});

const entrySchema = z
  .object({
    entryId: z.string(),
    title: z.string(),
    keywords: z.array(z.string()),
    content: z.string(),
    alwaysInject: z.boolean(),
    sources: z.array(z.string()),
  })
  .meta({ id: "SearchEntry", description: "A note that the pre-request agent keeps for a chat." });
const statsSchema = z.object({ runs: z.int(), reuses: z.int(), reuseRate: z.number().nullable() });
const statusSchema = statsSchema.extend({
  entries: z.array(entrySchema),
  head: z.object({ anchor: z.string().optional(), updatedAt: time, summary: z.string() }).optional(),
  reusable: z.boolean().describe("Whether a swipe, regenerate or continue would reuse the head snapshot."),
  reason: z.string().optional().describe("Why it would not: no_user_message, not_searched or history_changed."),
  running: z.boolean(),
});
const settingsSchema = z
  .record(z.string(), z.unknown())
  .describe("The settings of docs/search.md. In a change, null inherits a setting again.");

export function searchRoutes(api: Api): void {
  toolRoutes(api);
  settingsRoutes(api);
  agentRoutes(api);
}

function toolRoutes(api: Api): void {
  api.post(
    "/v1/search/query",
    {
      schema: {
        tags,
        operationId: "searchWeb",
        summary: "Search the web",
        body: queryBody,
        response: { 200: resultsSchema },
      },
    },
    (request, reply) =>
      limited(request, reply, (abortSignal) => request.view.searchTools.search(request.body, { abortSignal })),
  );

  api.post(
    "/v1/search/visit",
    {
      schema: {
        tags,
        operationId: "visitPage",
        summary: "Read the main text of a public page",
        body: visitBody,
        response: { 200: visitedSchema },
      },
    },
    (request, reply) =>
      limited(request, reply, (abortSignal) => request.view.searchTools.visit(request.body, { abortSignal })),
  );
}

function settingsRoutes(api: Api): void {
  const response = { 200: settingsSchema };
  const params = chatParams;

  api.get(
    "/v1/search/settings",
    { schema: { tags, operationId: "getSearchSettings", summary: "Read the owner's search settings", response } },
    (request) => request.view.searchTools.getSettings(),
  );

  api.patch(
    "/v1/search/settings",
    {
      schema: {
        tags,
        operationId: "changeSearchSettings",
        summary: "Change the owner's search settings",
        body: settingsSchema,
        response,
      },
    },
    async ({ view: { searchTools }, body }) => {
      await searchTools.configure(body as SearchSettingsPatch);
      return searchTools.getSettings();
    },
  );

  api.get(
    "/v1/chats/:chat/search/settings",
    {
      schema: {
        tags,
        operationId: "getChatSearchSettings",
        summary: "Read a chat's search settings",
        params,
        response,
      },
    },
    async (request, reply) => (await chatToRead(request, reply)).search.getSettings(),
  );

  api.patch(
    "/v1/chats/:chat/search/settings",
    {
      schema: {
        tags,
        operationId: "changeChatSearchSettings",
        summary: "Change a chat's search settings",
        params,
        headers: commandHeaders,
        body: settingsSchema,
        response,
      },
    },
    async (request) => {
      const { search } = await chatOf(request);
      await search.configure(request.body as SearchSettingsPatch, commandOptions(request));
      return search.getSettings();
    },
  );
}

function agentRoutes(api: Api): void {
  const params = chatParams;

  api.get(
    "/v1/chats/:chat/search",
    {
      schema: {
        tags,
        operationId: "getSearchStatus",
        summary: "Read a chat's head snapshot, and whether it would be reused",
        params,
        response: { 200: statusSchema },
      },
    },
    async (request, reply) => (await chatToRead(request, reply)).search.status(),
  );

  api.get(
    "/v1/chats/:chat/search/entries",
    {
      schema: {
        tags,
        operationId: "listSearchEntries",
        summary: "List what the agent keeps for a chat",
        params,
        response: { 200: z.object({ items: z.array(entrySchema) }) },
      },
    },
    async (request, reply) => ({ items: await (await chatToRead(request, reply)).search.entries() }),
  );

  api.delete(
    "/v1/chats/:chat/search/entries",
    {
      schema: {
        tags,
        operationId: "clearSearchEntries",
        summary: "Delete all of a chat's entries. The snapshot stays reusable",
        params,
        headers: commandHeaders,
        response: noContent,
      },
    },
    async (request, reply) => {
      await (await chatOf(request)).search.clear(undefined, commandOptions(request));
      reply.code(204);
    },
  );

  api.delete(
    "/v1/chats/:chat/search/entries/:id",
    {
      schema: {
        tags,
        operationId: "deleteSearchEntry",
        summary: "Delete one entry. Deleting it again changes nothing",
        params: params.extend({ id: idSchema }),
        headers: commandHeaders,
        response: noContent,
      },
    },
    async (request, reply) => {
      await (await chatOf(request)).search.clear([request.params.id], commandOptions(request));
      reply.code(204);
    },
  );

  api.post(
    "/v1/chats/:chat/search/stop",
    {
      schema: {
        tags,
        operationId: "stopSearchAgent",
        summary: "Stop the pre-request agent. Its generation goes on",
        params,
        response: { 200: z.object({ stopped: z.boolean() }) },
      },
    },
    async (request) => ({ stopped: await (await chatOf(request)).search.stop() }),
  );
}
