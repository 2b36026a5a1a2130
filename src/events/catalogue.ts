import { z } from "zod";
import { assetKindSchema, assetRefSchema } from "../domain/asset.js";
import { bindingsSchema } from "../domain/bindings.js";
import { buildRecordSchema, macroRunSchema } from "../domain/build-record.js";
import { cardSchema } from "../domain/card.js";
import { settingsPatchSchema } from "../domain/chat-settings.js";
import { diagnosticSchema } from "../domain/diagnostic.js";
import { finishReasonSchema, generationTypeSchema } from "../domain/generation.js";
import { foreignSchema } from "../domain/json.js";
import { lorebookSchema, loreTimerSchema } from "../domain/lorebook.js";
import { contentSchema, messageRecordSchema } from "../domain/message.js";
import { personaSchema } from "../domain/persona.js";
import { presetSchema } from "../domain/preset.js";
import { regexScriptSchema } from "../domain/regex-script.js";
import { storedWriteSchema } from "../domain/stored-write.js";

/** Turns an event's data into the next schema version's. */
export type Upcaster = (data: never) => object;

/** An event's schema version is one more than its count of upcasters. */
function event<Shape extends z.ZodRawShape>(shape: Shape, ...upcasters: Upcaster[]) {
  return { data: z.object(shape), upcasters };
}

const id = z.string();
const swipe = { messageId: id, swipe: z.number() };
const writes = z.array(storedWriteSchema).optional();
const timers = z.array(loreTimerSchema).optional();
const diagnostics = z.array(diagnosticSchema).optional();

/** Every event that the log can hold. */
export const catalogue = {
  // A chat's stream
  "chat.created": event({ seed: z.number(), bindings: bindingsSchema, settings: settingsPatchSchema }),
  /** Follows the copied events of the chat that it was forked from. */
  "chat.forked": event({ from: id }),
  /** Follows a file's messages. `digest` covers the first `count`, so a longer copy of the file adds only the rest. */
  "chat.imported": event({
    count: z.number(),
    digest: z.string(),
    userName: z.string().optional(),
    characterName: z.string().optional(),
    bookName: z.string().optional(),
    foreign: foreignSchema,
  }),
  /** An imported chat is first used; this is when SillyTavern expands its first message. */
  "chat.opened": event({}),
  "chat.bound": event({ bindings: bindingsSchema.partial() }),
  "chat.configured": event({ settings: settingsPatchSchema }),

  /** It goes at the end, or behind `after`. `typed` is the text before regexes and placeholders changed it. */
  "message.added": event({
    message: messageRecordSchema,
    after: id.optional(),
    typed: z.string().optional(),
    writes,
    diagnostics,
  }),
  "message.edited": event({ ...swipe, content: contentSchema }),
  "message.continued": event({ ...swipe, content: contentSchema }),
  "message.hidden": event({ messageId: id, hidden: z.boolean() }),
  "message.deleted": event({ messageId: id }),
  "swipe.added": event({ ...swipe, content: contentSchema, writes, diagnostics }),
  "swipe.selected": event(swipe),

  /** Locks the chat until `expiresAt`. Its writes wait for the completion. */
  "generation.started": event({
    id,
    type: generationTypeSchema,
    expiresAt: z.number(),
    /** The id of the card that speaks. */
    speaker: id.optional(),
    /** The reply that is replaced, swiped or continued. */
    target: z.object(swipe).optional(),
    quietPrompt: z.string().optional(),
    seed: z.number(),
    now: z.number(),
    /** The version of every other stream that the build read. */
    reads: z.record(z.string(), z.number()),
    builder: z.number(),
    promptHash: z.string(),
    build: buildRecordSchema,
    firstMessage: z.object({ ...swipe, text: z.string() }).optional(),
    writes,
    globalWrites: writes,
    timers,
  }),
  /** Follows the events that store its reply. */
  "generation.completed": event({
    id,
    finishReason: finishReasonSchema,
    /** Where the reply went; `quiet` and `impersonate` have `content` instead. */
    reply: z.object(swipe).optional(),
    content: contentSchema.optional(),
    /** What the model said, when regexes or macros changed it. */
    raw: contentSchema.optional(),
    /** What its writes, and those of its start, live and die with. */
    writesBelongTo: z.enum(["reply", "chat", "nothing"]),
    writes,
    macros: z.array(macroRunSchema).optional(),
    diagnostics,
  }),
  "generation.failed": event({ id, reason: z.string() }),
  "generation.cancelled": event({ id }),

  // A chat's stream, or an owner's for global variables
  "store.written": event({ writes, timers }),

  // An asset's stream
  "preset.imported": event({ value: presetSchema, digest: z.string() }),
  "lorebook.imported": event({ value: lorebookSchema, digest: z.string() }),
  "card.imported": event({ value: cardSchema, digest: z.string() }),
  /** Apart from the card, so that building a prompt never reads the picture. */
  "card.pictured": event({ pngBase64: z.string() }),

  // An owner's stream
  "owner.created": event({}),
  "asset.listed": event({ kind: assetKindSchema, asset: assetRefSchema, name: z.string() }),
  "persona.saved": event({ id, persona: personaSchema }),
  "globals.changed": event({
    books: z.array(assetRefSchema).optional(),
    regexScripts: z.array(regexScriptSchema).optional(),
  }),
};

export type EventType = keyof typeof catalogue;
export type EventData<Type extends EventType> = z.infer<(typeof catalogue)[Type]["data"]>;
export type NewEvent = { [Type in EventType]: { type: Type; data: EventData<Type> } }[EventType];
