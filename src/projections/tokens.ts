import { type Projection, table } from "./projection.js";

export interface TokenRow {
  hash: string;
  label?: string;
  createdAt: number;
  revokedAt?: number;
}

export const tokenTable = table<TokenRow>("token");

export const tokens: Projection = {
  name: "tokens",
  version: 1,
  streams: ["token"],
  checkpointEvery: 64,
  on: {
    "token.created": (view, created, { time }) => view.put(tokenTable, "", { ...created, createdAt: time }),
    "token.revoked": (view, _, { time }) =>
      view.update(tokenTable, "", (token) => {
        token.revokedAt ??= time;
      }),
  },
};
