// What the service needs to handle large bodies and many streams without holding up the event loop. Not public.

export { onAbort } from "./domain/abort.js";
export { wakeAs, workFor } from "./domain/current-owner.js";
export { OwnerLines } from "./domain/owner-lines.js";
export { isLarge, jsonBytes, parseInSlices, textBytesInSlices } from "./domain/sliced-json.js";
export { sortedAfter } from "./domain/sliced-lists.js";
export { pause } from "./domain/time-slice.js";
export { weightOf } from "./domain/weight.js";
