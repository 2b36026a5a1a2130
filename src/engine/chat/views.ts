import { eachHead } from "../../events/log.js";
import type { Projector } from "../../projections/projector.js";
import type { View } from "../../projections/view.js";
import type { Access } from "../access.js";
import { yieldToEventLoop } from "../time-slice.js";

/** One projection's latest view of each chat that the caller can see. */
export async function* chatViews({ runtime, owner }: Access, projector: Projector): AsyncGenerator<View> {
  for await (const { stream, version } of eachHead(runtime.log, { kind: "chat", owner })) {
    await yieldToEventLoop(runtime);
    yield await projector.at(stream.id, version);
  }
}
