import type { Projection } from "./projection.js";

export const searchReuse: Projection = {
  name: "search-reuse",
  version: 1,
  streams: ["chat"],
  checkpointEvery: 64,
  on: {},
};
