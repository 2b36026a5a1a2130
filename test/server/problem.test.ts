import { pino } from "pino";
import { expect, onTestFinished, test, vi } from "vitest";
import { LorelogError, scriptedModel } from "../../src/index.js";
import { chatPath, servedChat } from "./scene.js";

const messages = `${chatPath}/messages`;

test("bad requests get problem details with a code and a cause", async () => {
  const { client } = await servedChat();
  const answers = [
    [await client.get("/v1/chats/none"), 404, "chat_not_found", '"none"'],
    [await client.get("/v1/nothing"), 404, "route_not_found", "/openapi.json"],
    [await client.get("/v1/chats/%E0%A4%A"), 400, "invalid_argument", "url"],
    [await client.get("/v1/chats?limit=0"), 400, "invalid_argument", "querystring.limit"],
    [await client.get("/v1/chats?cursor=zz"), 400, "invalid_argument", "cursor"],
    [await client.post("/v1/chats", { id: "c" }), 409, "id_conflict", "already"],
    [await client.post(messages, '{"text": '), 400, "invalid_json", "JSON"],
    [await client.post(messages, Buffer.from('{"text": "é"}', "latin1")), 400, "invalid_json", "UTF-8"],
    [await client.post(messages, { text: 7 }), 400, "invalid_argument", "body.text"],
    [await client.post(messages, { text: "a", txet: "b" }), 400, "invalid_argument", "txet"],
    [await client.post(messages, { text: "a".repeat(2_000_001) }), 413, "limit_exceeded", "body.text"],
    [await client.with({ "if-match": "soon" }).post(messages, { text: "a" }), 400, "invalid_argument", "if-match"],
    [await client.post("/v1/cards"), 400, "invalid_argument", "--data-binary"],
  ] as const;
  for (const [{ status, headers, body }, expected, code, cause] of answers) {
    expect(body).toEqual({ title: expect.any(String), status: expected, code, detail: expect.stringContaining(cause) });
    expect([status, headers.get("content-type")]).toEqual([expected, "application/problem+json; charset=utf-8"]);
  }
});

test("a body is JSON whatever type it claims, and with a byte order mark", async () => {
  const { client } = await servedChat();
  for (const type of ["application/x-www-form-urlencoded", "text/plain", "application/json; charset=UTF-8"]) {
    const { body } = await client.with({ "content-type": type }).post(messages, '\ufeff{"text": "né"}');
    expect(body.text).toBe("né");
  }
});

test("the log has a line for each request, and none of a chat's text", async () => {
  const lines: string[] = [];
  const logger = pino({ level: "trace" }, { write: (line) => lines.push(line) });
  const { client, clientFor, engine } = await servedChat({ logger, model: scriptedModel(["hush reply"]) });
  await client.post(messages, { text: "hush message" });
  await client.post(messages, '{"text": hush');
  await client.post(`${chatPath}/generations`);
  await client.put(`${chatPath}/store/hush-key`, { value: "hush value" });
  await client.get("/v1/chats?search=hush");
  await client.get("/hush");
  vi.spyOn(engine.chats, "list").mockRejectedValue(new TypeError("hush error\n    at hush"));
  const failed = await (await clientFor()).get("/v1/chats");

  expect(failed.body).toMatchObject({ status: 500, code: "internal_error" });
  await vi.waitFor(() => expect(lines.filter((line) => line.includes('"msg":"request"'))).toHaveLength(7));
  expect(lines.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({
      reqId: failed.headers.get("x-request-id"),
      err: expect.objectContaining({ type: "TypeError" }),
    }),
  );
  expect(lines.join() + failed.body.detail).not.toMatch(/hush|lorelog_/);
});

test.each(["storage_failed", "storage_unavailable", "sandbox_unavailable"] as const)(
  "only the administrator is told the places that %s names",
  async (code) => {
    const { clientFor, engine } = await servedChat();
    const [administrator, owner] = [await clientFor(), await clientFor("a")];
    vi.spyOn(Object.getPrototypeOf(engine.chats), "list").mockRejectedValue(new LorelogError(code, "At db.internal."));
    onTestFinished(() => void vi.restoreAllMocks());
    expect((await administrator.get("/v1/chats")).body.detail).toContain("db.internal");
    expect((await owner.get("/v1/chats")).body).toMatchObject({
      code,
      detail: expect.not.stringContaining("db.internal"),
    });
  },
);
