import type { Projection } from "./projection.js";

export const tokens: Projection = { name: "tokens", version: 1, streams: ["owner"], checkpointEvery: 64, on: {} };
