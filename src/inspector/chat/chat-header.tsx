import { useEffect, useRef, useState } from "preact/hooks";
import type { ChatMoment, Fork, Step } from "../../index.js";
import { replayUrl, useResource } from "../api.js";
import { amend, href, type Route } from "../route.js";
import { useShortcuts } from "../shortcuts.js";
import { count, timeText } from "../wording.js";

/** Dragging changes the address this often at most. */
const dragMs = 120;

export function ChatHeader({ route, chat, connected }: { route: Route; chat: ChatMoment; connected: boolean }) {
  const { id, owner, messageCount, latestVersion, generation } = chat;
  const forks = useResource<Fork[]>(replayUrl(route, "forks")).value ?? [];
  return (
    <header class="chat-header">
      <div class="row">
        <h1>{id}</h1>
        <span class="dim grow">
          {owner} · {count(messageCount, "message")}
          {generation && " · generating"}
        </span>
        {route.v ? (
          <a class="pill past" href={href({ ...route, v: undefined, turn: undefined, swipe: undefined })}>
            Back to now
          </a>
        ) : (
          <output class={connected ? "pill live" : "pill"}>{connected ? "Live" : "Connecting…"}</output>
        )}
      </div>
      <TimeSlider route={route} shown={chat.version} latest={latestVersion} />
      {forks.length > 0 && (
        <p class="forks">
          {forks.map(({ id: other, relation, version }) => (
            <a key={other} class="pill" href={href({ section: "chats", id: other, owner: route.owner, q: route.q })}>
              {relation === "parent" ? "Forked from" : "Fork"} {other} <span class="dim">at {version}</span>
            </a>
          ))}
        </p>
      )}
    </header>
  );
}

function TimeSlider({ route, shown, latest }: { route: Route; shown: number; latest: number }) {
  const [dragged, setDragged] = useState<number>();
  const waiting = useRef<number | undefined>(undefined);
  const version = dragged ?? Number(route.v ?? latest);
  const [step] = useResource<Step[]>(replayUrl(route, "timeline", { to: shown, last: 1 })).value ?? [];
  useEffect(() => {
    if (waiting.current === undefined) setDragged(undefined);
  }, [route]);

  function move(to: number) {
    if (to < 1 || to > latest) return;
    if (waiting.current === undefined) setTimeout(arrive, dragMs);
    waiting.current = to;
    setDragged(to);
  }
  function arrive() {
    const to = waiting.current;
    waiting.current = undefined;
    amend({ v: to === latest ? undefined : String(to), turn: undefined, swipe: undefined });
    if (to === latest) setDragged(undefined);
  }
  useShortcuts({ "[": () => move(version - 1), "]": () => move(version + 1) });

  return (
    <div class="slider">
      <div class="row">
        <input
          type="range"
          aria-label="Version"
          min={1}
          max={latest}
          value={version}
          onInput={(event) => move(event.currentTarget.valueAsNumber)}
        />
        <span class="number" style={{ minWidth: `${2 * latest.toLocaleString().length + 3}ch` }}>
          {version.toLocaleString()} / {latest.toLocaleString()}
        </span>
      </div>
      <p class="dim clipped">{step ? `${timeText(step.time)} · ${step.summary}` : "…"}</p>
    </div>
  );
}
