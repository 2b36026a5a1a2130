import { inject, onTestFinished } from "vitest";
import { makeDatabase } from "./databases.js";
import { type Relay, startRelay } from "./relay.js";

/** The URL of an empty database that goes when the test ends. */
export async function testDatabase(): Promise<string> {
  const { url, drop } = await makeDatabase(inject("serverUrl"));
  onTestFinished(drop);
  return url;
}

export async function testRelay(url: string): Promise<Relay> {
  const relay = await startRelay(url);
  onTestFinished(() => relay.close());
  return relay;
}
