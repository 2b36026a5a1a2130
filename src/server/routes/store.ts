import type { FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";
import type { VariableStore } from "../../index.js";
import type { Api } from "../api.js";
import { noContent } from "../openapi.js";
import { pageOf, pageQuery, pageSchema } from "../paging.js";
import { Problem } from "../problem.js";
import { chatOf, chatParams, chatToRead, commandHeaders, commandOptions } from "../request.js";

const tags = ["store"];
const valueSchema = z.unknown().nonoptional("expected any JSON value");
const variableSchema = z.object({ key: z.string(), value: valueSchema }).meta({ id: "Variable" });

interface Scope<Params> {
  name: "Chat" | "Global";
  path: string;
  params: z.ZodType<Params>;
  keyParams: z.ZodType<Params & { key: string }>;
  toRead(request: FastifyRequest<{ Params: Params }>, reply: FastifyReply): Promise<VariableStore>;
  toWrite(request: FastifyRequest<{ Params: Params }>): Promise<VariableStore>;
}

export function storeRoutes(api: Api): void {
  const key = z.string().max(1024);
  variableRoutes(api, {
    name: "Chat",
    path: "/v1/chats/:chat/store",
    params: chatParams,
    keyParams: chatParams.extend({ key }),
    toRead: async (request, reply) => (await chatToRead(request, reply)).store,
    toWrite: async (request) => (await chatOf(request)).store,
  });
  const globals = async ({ view }: FastifyRequest) => view.globals.store;
  variableRoutes(api, {
    name: "Global",
    path: "/v1/globals/store",
    params: z.object(),
    keyParams: z.object({ key }),
    toRead: globals,
    toWrite: globals,
  });
}

function variableRoutes(api: Api, { name, path, params, keyParams, toRead, toWrite }: Scope<object>): void {
  const noun = `${name.toLowerCase()} variable`;
  api.get(
    path,
    {
      schema: {
        tags,
        operationId: `list${name}Variables`,
        summary: `List the ${noun}s`,
        params,
        querystring: pageQuery,
        response: { 200: pageSchema(variableSchema) },
      },
    },
    async (request, reply) => {
      const all = Object.entries(await (await toRead(request, reply)).all());
      const variables = all.map(([key, value]) => ({ key, value }));
      return pageOf(variables, request.query, ({ key }) => key);
    },
  );

  api.get(
    `${path}/:key`,
    {
      schema: {
        tags,
        operationId: `get${name}Variable`,
        summary: `Read a ${noun}`,
        params: keyParams,
        response: { 200: variableSchema },
      },
    },
    async (request, reply) => {
      const { key } = request.params;
      const value = await (await toRead(request, reply)).get(key);
      if (value === undefined) throw new Problem("variable_not_found", `There is no ${noun} "${key}". Set it first.`);
      return { key, value };
    },
  );

  api.put(
    `${path}/:key`,
    {
      schema: {
        tags,
        operationId: `set${name}Variable`,
        summary: `Set a ${noun}`,
        params: keyParams,
        headers: commandHeaders,
        body: z.strictObject({ value: valueSchema }),
        response: noContent,
      },
    },
    async (request, reply) => {
      await (await toWrite(request)).set(request.params.key, request.body.value, commandOptions(request));
      reply.code(204);
    },
  );

  api.delete(
    `${path}/:key`,
    {
      schema: {
        tags,
        operationId: `delete${name}Variable`,
        summary: `Delete a ${noun}`,
        params: keyParams,
        headers: commandHeaders,
        response: noContent,
      },
    },
    async (request, reply) => {
      await (await toWrite(request)).delete(request.params.key, commandOptions(request));
      reply.code(204);
    },
  );
}
