import { useRef, useState } from "preact/hooks";
import type { ChatInfo, StackSummary } from "../index.js";
import { apiUrl, type Page, useResource } from "./api.js";
import { Empty, Shown } from "./notices.js";
import { amend, href, type Route } from "./route.js";
import { useShortcuts } from "./shortcuts.js";
import { cacheState, useStacks } from "./stack-page.js";
import { count } from "./wording.js";

interface Props {
  route: Route;
  revision: number;
}

const keys = [
  ["j k", "next, previous reply"],
  ["[ ]", "back, on in time"],
  ["1-6", "views"],
  ["/", "search"],
];

export function Sidebar({ route, revision }: Props) {
  const { section, q = "" } = route;
  const search = useRef<HTMLInputElement>(null);
  // The address follows the typing a moment later, and must not put an older text back.
  const typing = search.current !== null && document.activeElement === search.current;
  useShortcuts({ "/": () => search.current?.select() });
  return (
    <aside class="sidebar">
      <div class="row brand">
        <img src="inspector/icon.svg" alt="" width="24" height="24" />
        lorelog
      </div>
      <nav class="sections" aria-label="Sections">
        <a href={href({ section: "chats" })} aria-current={section === "chats"}>
          Chats
        </a>
        <a href={href({ section: "stacks" })} aria-current={section === "stacks"}>
          Stacks
        </a>
      </nav>
      <input
        ref={search}
        type="search"
        aria-label={`Search ${section}`}
        placeholder={`Search ${section}`}
        value={typing ? search.current?.value : q}
        onInput={(event) => amend({ q: event.currentTarget.value })}
        onKeyDown={(event) => event.key === "Escape" && event.currentTarget.blur()}
      />
      <div class="listing">
        {section === "chats" ? (
          <Chats key={q} route={route} revision={revision} />
        ) : (
          <Stacks route={route} revision={revision} />
        )}
      </div>
      {section === "chats" && (
        <dl class="keys dim">
          {keys.map(([key, meaning]) => (
            <>
              <dt>
                <kbd>{key}</kbd>
              </dt>
              <dd>{meaning}</dd>
            </>
          ))}
        </dl>
      )}
    </aside>
  );
}

function Entry({
  route,
  id,
  owner,
  title,
  note,
}: {
  route: Route;
  id: string;
  owner?: string;
  title: string;
  note: string;
}) {
  const { section, q, tab } = route;
  const current = id === route.id && (route.owner ?? owner) === owner;
  return (
    <a class="entry" href={href({ section, id, owner, q, tab })} aria-current={current}>
      <strong class="clipped">{title}</strong>
      <span class="dim clipped">{note}</span>
    </a>
  );
}

/** One page, and on request the next below it. */
function Chats({ route, revision, cursor }: Props & { cursor?: string }) {
  const [more, setMore] = useState(false);
  const page = useResource<Page<ChatInfo>>(apiUrl("chats", { search: route.q, limit: 50, cursor }), revision);
  return (
    <Shown resource={page}>
      {({ items, next }) => (
        <>
          {items.map(({ id, owner, messageCount }) => (
            <Entry
              key={`${owner}\n${id}`}
              {...{ route, id, owner }}
              title={id}
              note={`${owner} · ${count(messageCount, "message")}`}
            />
          ))}
          {items.length === 0 && !cursor && <Nothing route={route} />}
          {next && more && <Chats route={route} revision={revision} cursor={next} />}
          {next && !more && (
            <button type="button" onClick={() => setMore(true)}>
              More chats
            </button>
          )}
        </>
      )}
    </Shown>
  );
}

function Stacks({ route, revision }: Props) {
  const matches = ({ id, name }: StackSummary) => `${id} ${name}`.toLowerCase().includes(route.q?.toLowerCase() ?? "");
  return (
    <Shown resource={useStacks(revision)}>
      {({ items }) =>
        items.some(matches) ? (
          items.filter(matches).map((stack) => {
            const { id, owner, name } = stack;
            const note = `${owner ?? "shared"} · ${cacheState(stack)}`;
            return <Entry key={`${owner}\n${id}`} {...{ route, id, owner, note }} title={name} />;
          })
        ) : (
          <Nothing route={route} />
        )
      }
    </Shown>
  );
}

function Nothing({ route: { section, q } }: { route: Route }) {
  if (q)
    return <Empty title="No match">Try a shorter part of its {section === "chats" ? "id or owner" : "name"}.</Empty>;
  return (
    <Empty title={`No ${section} yet`}>
      Bring in a {section === "chats" ? "chat" : "preset"} with <code>lorelog import</code>.
    </Empty>
  );
}
