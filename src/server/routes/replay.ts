import { z } from "zod";
import type { TurnReference } from "../../index.js";
import { idSchema } from "../../schemas.js";
import type { Api } from "../api.js";
import { fileBody } from "../json-body.js";
import { chatOf, chatParams, flag, limited, wholeNumber } from "../request.js";
import {
  explanationSchema,
  forkSchema,
  historySchema,
  momentSchema,
  promptDiffSchema,
  stepSchema,
  verificationSchema,
  whatIfSchema,
} from "./replay-resources.js";

const version = wholeNumber.optional().describe("The latest by default.");
const newest = (byDefault: number, most: number) => wholeNumber.min(1).max(most).default(byDefault);
const live = flag.optional().describe("Leave out the writes that were taken back.");
const turn = idSchema.describe('The id of a reply or a generation, "last", "next", or "@" and a version.');
const turnQuery = { turn: turn.default("last"), swipe: wholeNumber.optional().describe("Of that reply, from 0.") };

function turnOf({ turn: message, swipe }: { turn: string; swipe?: number }): TurnReference {
  return swipe === undefined ? message : { message, swipe };
}

function described<Query extends z.ZodRawShape, Answer extends z.ZodType>(
  operationId: string,
  summary: string,
  query: Query,
  answer: Answer,
) {
  const querystring = z.strictObject(query);
  return {
    schema: { tags: ["replay"], operationId, summary, params: chatParams, querystring, response: { 200: answer } },
  };
}

export function replayRoutes(api: Api): void {
  const base = "/v1/chats/:chat/replay";
  const replayOf = async (request: Parameters<typeof chatOf>[0]) => (await chatOf(request)).replay;

  api.get(
    `${base}/timeline`,
    described(
      "getTimeline",
      "List the events up to a version, each with its changes to the store",
      { to: version, last: newest(100, 1000) },
      z.array(stepSchema),
    ),
    async (request) => (await replayOf(request)).timeline(request.query),
  );

  api.get(
    `${base}/moment`,
    described(
      "getMoment",
      "Read a chat at a version, with the messages around one of them",
      {
        version,
        settled: flag.optional().describe("Go on from that version to the end of its append."),
        around: idSchema.optional(),
        number: wholeNumber.optional().describe("Without that message, the one with this number, from 1."),
        reach: wholeNumber.optional(),
        displayText: flag.optional(),
      },
      momentSchema,
    ),
    async (request) => (await replayOf(request)).moment(request.query),
  );

  api.get(
    `${base}/forks`,
    described("listForks", "List the chat that this one was forked from, and its own forks", {}, z.array(forkSchema)),
    async (request) => (await replayOf(request)).forks(),
  );

  api.get(
    `${base}/explain`,
    described("explainTurn", "Rebuild a prompt, with the source of each piece", turnQuery, explanationSchema),
    async (request) => (await replayOf(request)).explain(turnOf(request.query)),
  );

  api.get(
    `${base}/diff`,
    described(
      "diffTurns",
      "Find where a prompt first differs from another, and why",
      { ...turnQuery, from: turn.optional().describe("The other prompt; by default, the generation before.") },
      promptDiffSchema,
    ),
    async (request) => {
      const [replay, { from }] = [await replayOf(request), request.query];
      return from === undefined ? replay.diff(turnOf(request.query)) : replay.diff(from, turnOf(request.query));
    },
  );

  api.get(
    `${base}/blame`,
    described(
      "blameVariable",
      "List the writes to a variable",
      { key: z.string(), version, last: newest(100, 1000), live },
      historySchema,
    ),
    async (request) => {
      const { key, ...options } = request.query;
      return (await replayOf(request)).blame(key, options);
    },
  );

  api.get(
    `${base}/variables`,
    described(
      "listVariableHistories",
      "List every variable with its latest writes",
      { version, last: newest(10, 100), live },
      z.array(historySchema),
    ),
    async (request) => (await replayOf(request)).variables(request.query),
  );

  api.get(
    `${base}/verify`,
    described("verifyChat", "Build every prompt again, and compare the hashes", {}, verificationSchema),
    (request, reply) => limited(request, reply, async (signal) => (await replayOf(request)).verify({ signal })),
  );

  api.get(
    `${base}/what-if`,
    described(
      "whatIf",
      "Show how the latest prompts would differ under another preset",
      { preset: idSchema, to: version, last: newest(10, 100) },
      z.array(whatIfSchema),
    ),
    (request, reply) =>
      limited(request, reply, async (signal) => (await replayOf(request)).whatIf({ ...request.query, signal })),
  );

  api.get(
    `${base}/bundle`,
    described("bundleChat", "Download one file that replays the chat elsewhere, as JSON Lines", {}, z.string()),
    async (request, reply) => {
      const text = await limited(request, reply, async (signal) => (await replayOf(request)).bundle({ signal }));
      reply.type("application/jsonl; charset=utf-8");
      return fileBody(text);
    },
  );
}
