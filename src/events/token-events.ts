import { z } from "zod";
import { event } from "./event-definition.js";

/** A token's stream, which belongs to the owner that it acts for. */
export const tokenEvents = {
  /** `hash` is the SHA-256 of the secret. */
  "token.created": event({ hash: z.string(), label: z.string().optional() }),
  "token.revoked": event({}),
};
