import { z } from "zod";
import type { EditorOptions, KeptProposal, OwnerView } from "../../index.js";
import { idSchema } from "../../schemas.js";
import type { Api } from "../api.js";

const tags = ["editor"];

/** The editor checks these itself, and its messages are written for a model. */
const anyObject = z.unknown().meta({ type: "object" });
const keptSchema = z.object({ kind: z.string(), args: anyObject }).meta({ id: "KeptProposal" });
const scopeSchema = z
  .strictObject({
    card: idSchema.describe("The active character."),
    chatId: idSchema.describe("Its card is the active character, and its books are in reach."),
    by: idSchema.describe("Recorded as who proposed the edit; the owner by default."),
  })
  .partial();
const callSchema = scopeSchema.extend({
  args: anyObject.optional(),
  preset: idSchema.optional().describe("For simulate_prompt."),
  pending: z.array(keptSchema).optional().describe("Earlier proposals, which this call may build on or simulate."),
});
const toolSchema = z.object({ name: z.string(), description: z.string(), parameters: anyObject, effect: z.string() });
const appliedSchema = z.object({ ok: z.literal(true), book_name: z.string().optional(), uid: z.number().optional() });

/** The web has routes of its own, which count against the caller's limits. */
function editorOf(view: OwnerView, options: object) {
  return view.editorContext({ ...(options as EditorOptions), web: false });
}

export function editorRoutes(api: Api): void {
  api.get(
    "/v1/editor/tools",
    {
      schema: {
        tags,
        operationId: "listEditorTools",
        summary: "List the tools to offer a model. The card's tools are listed only with a card or a chat",
        querystring: scopeSchema.omit({ by: true }),
        response: { 200: z.object({ tools: z.array(toolSchema) }) },
      },
    },
    async ({ view, query }) => ({ tools: editorOf(view, query).tools() }),
  );

  api.post(
    "/v1/editor/tools/:tool",
    {
      schema: {
        tags,
        operationId: "callEditorTool",
        summary: "Call a tool. It stores nothing: a write tool returns a proposal",
        params: z.object({ tool: idSchema }),
        body: callSchema,
        response: { 200: anyObject },
      },
    },
    async ({ view, params, body: { args, ...options } }) =>
      editorOf(view, options).call({ name: params.tool, args: args as object }),
  );

  api.post(
    "/v1/editor/edits",
    {
      schema: {
        tags,
        operationId: "applyProposal",
        summary: "Apply an approved proposal. Sending it again is a safe retry",
        // Not strict, so that a proposal can be sent back whole.
        body: z.object({ ...keptSchema.shape, ...scopeSchema.shape }),
        response: { 200: appliedSchema },
      },
    },
    async ({ view, body: { kind, args, ...options } }) => editorOf(view, options).apply({ kind, args } as KeptProposal),
  );
}
