import { expect, test } from "vitest";
import { testServer } from "../support/server.js";

test("a created chat can be read, under an id of any characters", async () => {
  const { client } = await testServer();
  const id = "guild/7 #général?%";
  expect(await client.post("/v1/chats", { id })).toMatchObject({ status: 201, body: { id, version: 1 } });
  const read = await client.get(`/v1/chats/${encodeURIComponent(id)}`);
  expect([read.body.id, read.headers.get("etag")]).toEqual([id, '"1"']);
  expect((await client.get("/openapi.json")).body.paths).toHaveProperty(["/v1/chats"]);
  const a = await (await testServer()).clientFor("a");
  expect((await a.get("/v1/chats/x")).body.code).toBe("chat_not_found");
});
