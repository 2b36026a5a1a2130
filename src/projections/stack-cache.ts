import type { Projection } from "./projection.js";

export const stackCache: Projection = {
  name: "stack-cache",
  version: 1,
  streams: ["owner"],
  checkpointEvery: 64,
  on: {},
};
