import { useEffect, useState } from "preact/hooks";
import { request, subjectUrl } from "./api.js";
import type { Route } from "./route.js";

const gatherMs = 200;
const reconnectMs = 2000;

const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** `revision` rises when the chat gets events behind the version `after`. EventSource cannot send a token, so this fetches. */
export function useLiveChat(route: Route, after: number | undefined): { revision: number; connected: boolean } {
  const [revision, setRevision] = useState(0);
  const [connected, setConnected] = useState(false);
  const [hidden, setHidden] = useState(document.hidden);
  useEffect(() => {
    const update = () => setHidden(document.hidden);
    document.addEventListener("visibilitychange", update);
    return () => document.removeEventListener("visibilitychange", update);
  }, []);
  // A browser has six connections to a server for all its tabs, so those out of sight let go of theirs.
  const url = after === undefined || hidden ? undefined : subjectUrl(route, "events", { cursor: after });
  useEffect(() => {
    if (url === undefined) return;
    const leaving = new AbortController();
    const listen = async () => {
      const { ok, body } = await request(url, "text/event-stream", leaving.signal);
      if (!ok || !body) return;
      setConnected(true);
      const reader = body.pipeThrough(new TextDecoderStream()).getReader();
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        const isHeartbeat = /^(:.*\n|\n)*$/.test(chunk.value);
        if (isHeartbeat) continue;
        setRevision((count) => count + 1);
        await pause(gatherMs);
      }
    };
    void (async () => {
      while (!leaving.signal.aborted) {
        await listen().catch(() => undefined);
        setConnected(false);
        await pause(reconnectMs);
      }
    })();
    return () => leaving.abort();
  }, [url]);
  return { revision, connected };
}
