import { randomUUID } from "node:crypto";
import { Readable } from "node:stream";
import cors from "@fastify/cors";
import rateLimit, { type FastifyRateLimitStore } from "@fastify/rate-limit";
import fastify, { type FastifyBaseLogger, LogController } from "fastify";
import { validatorCompiler, type ZodTypeProvider } from "fastify-type-provider-zod";
import { LRUCache } from "lru-cache";
import type { OwnerView } from "../index.js";
import { pause, workFor } from "../slicing.js";
import type { Admission } from "./admission.js";
import type { Api, RouteAccess, Service } from "./api.js";
import { checkScopedBody, checkScopedRoute } from "./chat-scope.js";
import { parseBody, serialize } from "./json-body.js";
import { queueLargeBodies } from "./large-bodies.js";
import { queueLargeReads } from "./large-reads.js";
import { logRequest, withoutText } from "./logging.js";
import { describeRoutes } from "./openapi.js";
import type { Settings } from "./options.js";
import { Problem, sendProblem } from "./problem.js";
import { routeGroups } from "./routes/index.js";

export interface RouteInfo {
  method: string;
  /** With its parameters, as in `/v1/chats/:chat`. */
  path: string;
  access: RouteAccess;
}

export async function buildApp(service: Service, admission: Admission, settings: Settings) {
  const { logger, limits, allowedOrigins } = settings;
  const api: Api = fastify({
    loggerInstance: logger && (withoutText(logger) as FastifyBaseLogger),
    logController: new LogController({ disableRequestLogging: true }),
    genReqId: () => randomUUID(),
    bodyLimit: limits.bodyBytes,
    requestTimeout: 120_000,
    exposeHeadRoutes: false,
    return503OnClosing: false,
    // The schemas bound each parameter, and say so better.
    routerOptions: { maxParamLength: 16_384 },
    frameworkErrors: sendProblem,
  }).withTypeProvider<ZodTypeProvider>();
  api.decorate("service", service);
  // It comes first, so that a page can read a refusal too.
  if (allowedOrigins.length > 0) await answerCors(api, allowedOrigins);

  const routes: RouteInfo[] = [];
  api.addHook("onRoute", (route) => {
    const { access = "owner", upload } = route.config ?? {};
    if (upload) route.bodyLimit = limits.fileBytes;
    for (const method of [route.method].flat()) routes.push({ method, path: route.url, access });
  });
  speakJson(api);
  admit(api, admission);
  await limitRate(api);
  queueLargeBodies(api);
  queueLargeReads(api);
  dropSlowReaders(api);
  api.addHook("onResponse", (request, reply, done) => {
    service.metrics.answered(request, reply);
    if (logger) logRequest(request, reply);
    done();
  });
  await describeRoutes(api);
  for (const addRoutes of routeGroups) await addRoutes(api);
  return { api, routes };
}

async function answerCors(api: Api, origins: string[]): Promise<void> {
  await api.register(cors, {
    origin: origins,
    methods: ["GET", "POST", "PUT", "PATCH", "DELETE"],
    exposedHeaders: ["etag", "retry-after", "x-request-id", "x-should-retry", "content-disposition"],
    maxAge: 7200,
  });
}

function speakJson(api: Api): void {
  api.removeAllContentTypeParsers();
  api.addContentTypeParser("*", { parseAs: "buffer" }, parseBody);
  api.addHook("preValidation", (request, _, done) => {
    request.body ??= {};
    done();
  });
  api.setValidatorCompiler(validatorCompiler);
  // The compiler and the tests hold responses to their schemas; no request pays for that again.
  api.setSerializerCompiler(() => serialize as (data: unknown) => string);
  api.setErrorHandler(sendProblem);
  api.setNotFoundHandler(({ method }) => {
    throw new Problem("route_not_found", `There is no ${method} route at this path. /openapi.json lists them all.`);
  });
}

function admit(api: Api, admission: Admission): void {
  const { engine, stopping } = api.service;
  const views = new LRUCache<string, OwnerView>({ max: 1024, memoMethod: (owner) => engine.as(owner) });
  api.decorateRequest("caller");
  api.decorateRequest("view");
  api.addHook("onRequest", async (request, reply) => {
    reply.header("x-request-id", request.id).header("x-content-type-options", "nosniff");
    admission.checkSource(request);
    if (stopping.aborted) throw new Problem("server_stopping", "The server is stopping. Try again, or try another.");
    const { access } = request.routeOptions.config;
    if (access === "public") return;
    const caller = await admission.identify(request);
    if (access === "administrator" && !caller.administrator) {
      throw new Problem("forbidden", "This route needs an administrator's token.");
    }
    request.caller = caller;
    checkScopedRoute(request);
    request.view = caller.owner === undefined ? engine : views.memo(caller.owner);
    // A burst of one owner's requests begins one by one, in turn with other owners' work.
    await pause(caller.owner);
  });
  api.addHook("preValidation", (request, _, done) => {
    checkScopedBody(request);
    done();
  });
  api.addHook("onRoute", (route) => {
    const { handler } = route;
    route.handler = function (request, reply) {
      workFor(request.caller?.owner ?? "");
      return handler.call(this, request, reply);
    };
  });
}

const minuteMs = 60_000;

async function limitRate(api: Api): Promise<void> {
  const { counts, limits } = api.service;
  class Store implements FastifyRateLimitStore {
    incr(owner: string, done: Parameters<FastifyRateLimitStore["incr"]>[1]): void {
      Promise.resolve(counts.request(owner, minuteMs)).then((count) => done(null, count), done);
    }
    child(): Store {
      return this;
    }
  }
  await api.register(rateLimit, {
    max: limits.requestsPerMinute,
    timeWindow: minuteMs,
    store: Store,
    keyGenerator: ({ caller }) => caller?.owner ?? "",
    allowList: ({ routeOptions }) => (routeOptions.config.access ?? "owner") !== "owner",
    errorResponseBuilder: (_, { max, after }) =>
      new Problem("rate_limited", `An owner may send ${max} requests a minute. Try again in ${after}.`),
  });
}

/** A response that fits the socket's buffer costs nothing once it is written. */
const bufferedBytes = 64 * 1024;

function dropSlowReaders(api: Api): void {
  api.addHook("onSend", (_, { raw }, payload: { length?: number } | undefined, done) => {
    if (payload instanceof Readable || (payload?.length ?? 0) > bufferedBytes)
      raw.setTimeout(api.service.limits.slowReaderMs, () => raw.destroy());
    done();
  });
}
