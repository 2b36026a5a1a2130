import { z } from "zod";
import { idSchema, newTokenSchema } from "../../schemas.js";
import type { Api } from "../api.js";
import { pageOf, pageQuery, pageSchema } from "../paging.js";
import { chatOf, chatParams } from "../request.js";
import { time } from "../resources.js";

const tags = ["administration"];
const config = { access: "administrator" } as const;
const purged = { 200: z.object({ streams: z.int(), events: z.int() }) };
const tokenSchema = z.object({
  id: z.string(),
  owner: z.string().optional().describe("Absent for an administrator's token."),
  label: z.string().optional(),
  createdAt: time,
  revokedAt: time.optional(),
});

export function administrationRoutes(api: Api): void {
  const { tokens, operations } = api.service.engine;

  api.delete(
    "/v1/owners/:owner",
    {
      config,
      schema: {
        tags,
        operationId: "purgeOwner",
        summary: "Remove all of an owner's chats, assets and tokens from the log, for good",
        params: z.object({ owner: idSchema }),
        response: purged,
      },
    },
    ({ params }) => operations.purge({ owner: params.owner }),
  );

  api.delete(
    "/v1/chats/:chat",
    {
      config,
      schema: {
        tags,
        operationId: "purgeChat",
        summary: "Remove a chat from the log, for good",
        params: chatParams,
        response: purged,
      },
    },
    async (request) => {
      const { id, owner } = await chatOf(request);
      return operations.purge({ chat: id, owner });
    },
  );

  api.post(
    "/v1/tokens",
    {
      config,
      schema: {
        tags,
        operationId: "createToken",
        summary: "Make a token. Its secret is shown only now",
        body: newTokenSchema,
        response: { 201: tokenSchema.extend({ secret: z.string() }) },
      },
    },
    ({ body }, reply) => {
      reply.code(201).header("cache-control", "no-store");
      return tokens.create(body);
    },
  );

  api.get(
    "/v1/tokens",
    {
      config,
      schema: {
        tags,
        operationId: "listTokens",
        summary: "List tokens",
        querystring: pageQuery,
        response: { 200: pageSchema(tokenSchema) },
      },
    },
    async ({ query }) => pageOf(await tokens.list(), query, ({ id }) => id),
  );

  api.delete(
    "/v1/tokens/:id",
    {
      config,
      schema: {
        tags,
        operationId: "revokeToken",
        summary: "Revoke a token on every server",
        params: z.object({ id: idSchema }),
        response: { 200: tokenSchema },
      },
    },
    ({ params }) => tokens.revoke(params.id),
  );
}
