import type { Projection } from "./projection.js";

export const usage: Projection = { name: "usage", version: 1, streams: ["chat"], checkpointEvery: 64, on: {} };
