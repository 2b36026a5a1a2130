import { z } from "zod";
import { usageSchema } from "../../schemas.js";
import type { Api } from "../api.js";
import { pageOf, pageQuery, pageSchema } from "../paging.js";

const tags = ["generations"];
const sumSchema = usageSchema.extend({ calls: z.int() });
const byModelSchema = z.array(sumSchema.extend({ connection: z.string().optional(), model: z.string().optional() }));
const connectionSchema = z.object({
  name: z.string(),
  provider: z.string(),
  model: z.string().optional(),
  default: z.boolean(),
});

export function usageRoutes(api: Api): void {
  api.get(
    "/v1/usage",
    {
      schema: {
        tags,
        operationId: "getUsage",
        summary: "Sum the tokens that the caller's chats have spent",
        response: { 200: sumSchema.extend({ byModel: byModelSchema }) },
      },
    },
    ({ view }) => view.usage(),
  );

  api.get(
    "/v1/connections",
    {
      schema: {
        tags,
        operationId: "listConnections",
        summary: "List the models that the caller may generate with",
        querystring: pageQuery,
        response: { 200: pageSchema(connectionSchema) },
      },
    },
    ({ view, query }) => pageOf(view.connections(), query, ({ name }) => name),
  );
}
