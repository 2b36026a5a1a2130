import { expect, test } from "vitest";
import { testServer } from "../support/server.js";
import { chatPath, servedChat } from "./scene.js";

test("a server whose engine has closed is alive, but not ready", async () => {
  const { client, engine } = await testServer();
  expect((await client.get("/readyz")).status).toBe(200);
  await engine.close();
  expect([(await client.get("/healthz")).status, (await client.get("/readyz")).status]).toEqual([200, 503]);
});

test("metrics count turns, builds, cache hits and the sandbox's work", async () => {
  const { client } = await servedChat({ prompt: "<% 6 * 7 %>" });
  const generate = (key: string) => client.with({ "idempotency-key": key }).post(`${chatPath}/generations`);
  for (const key of ["1", "2", "2"]) await generate(key);
  const { id } = (await client.post(`${chatPath}/generations/begin`)).body;
  await client.post(`${chatPath}/generations/${id}/cancel`);

  const { body } = await client.get("/metrics");
  expect(body.split("\n").filter((line: string) => !/^#|^nodejs|_bucket/.test(line))).toEqual(
    expect.arrayContaining([
      'lorelog_turns_total{outcome="completed"} 2',
      'lorelog_turns_total{outcome="cancelled"} 1',
      "lorelog_prompt_build_seconds_count 3",
      "lorelog_sandbox_queued_tasks 0",
      "lorelog_sandbox_restarts_total 0",
      "lorelog_open_generations 0",
      'lorelog_http_request_seconds_count{method="POST",route="/v1/chats/:chat/generations",status="200"} 3',
      expect.stringMatching(/^lorelog_sandbox_tasks_total [1-9]/),
      expect.stringMatching(/^lorelog_cache_hits_total\{cache=".+"\} [1-9]/),
      expect.stringMatching(/^lorelog_projection_lag_events\{projection="chats"\} \d+$/),
      expect.stringMatching(/^process_resident_memory_bytes [1-9]/),
    ]),
  );
});
