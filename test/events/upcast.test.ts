import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { catalogue } from "../../src/events/catalogue.js";
import { temporaryDir, testEngine, texts } from "../support/engine.js";

/** Stands for a later release, in which the edit's schema has one more version. */
function upgrade(): () => void {
  const { upcasters } = catalogue["message.edited"];
  const before = upcasters.length;
  upcasters.push((data: { content: string }) => ({ ...data, content: data.content.toUpperCase() }));
  const downgrade = () => void upcasters.splice(before);
  onTestFinished(downgrade);
  return downgrade;
}

async function editInNewEngine(dataDir: string, id: string, text: string): Promise<void> {
  const engine = await testEngine({ dataDir });
  const chat = await engine.chats.get("a").catch(() => engine.chats.create({ id: "a" }));
  await chat.addMessage({ id, text: "draft" });
  await chat.editMessage(id, { text });
  await engine.close();
}

test("an older event is upcast when it is read and never rewritten, and a current one is not upcast", async () => {
  const dataDir = await temporaryDir();
  await editInNewEngine(dataDir, "m1", "from before");
  upgrade();
  await editInNewEngine(dataDir, "m2", "from after");
  const engine = await testEngine({ dataDir });
  expect(await texts(await engine.chats.get("a"))).toEqual(["FROM BEFORE", "from after"]);
  expect((await readFile(join(dataDir, "log.mdb"))).includes("FROM BEFORE")).toBe(false);
});

test("an event of a later schema is refused, not misread", async () => {
  const dataDir = await temporaryDir();
  const downgrade = upgrade();
  await editInNewEngine(dataDir, "m1", "from the future");
  downgrade();
  const chat = await (await testEngine({ dataDir })).chats.get("a");
  await expect(chat.messages()).rejects.toMatchObject({ code: "unsupported_format" });
});
