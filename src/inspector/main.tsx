import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { setToken, takeTokenFromAddress } from "./api.js";
import { ChatPage } from "./chat/chat-page.js";
import { Empty } from "./notices.js";
import { href, useRoute } from "./route.js";
import { Sidebar } from "./sidebar.js";
import { SignIn } from "./sign-in.js";
import { StackPage } from "./stack-page.js";

function Inspector() {
  const route = useRoute();
  const [refused, setRefused] = useState(false);
  const [revision, setRevision] = useState(0);
  useEffect(() => {
    addEventListener("unauthorized", () => {
      setToken(undefined);
      setRefused(true);
    });
    addEventListener("hashchange", () => takeTokenFromAddress() && location.reload());
    addEventListener("focus", () => setRevision((count) => count + 1));
  }, []);
  useEffect(() => {
    document.title = route.id ? `${route.id} · lorelog` : "lorelog";
  }, [route.id]);

  if (refused) return <SignIn onDone={() => setRefused(false)} />;
  const { section, id, owner } = route;
  const identity = href({ section, id, owner });
  return (
    <>
      <Sidebar route={route} revision={revision} />
      {id === undefined ? (
        <main class="page">
          <Empty title={section === "chats" ? "Why did the character say that?" : "Where does each prompt go?"}>
            {section === "chats" ? "Choose a chat, then one of its replies." : "Choose a stack."}
          </Empty>
        </main>
      ) : section === "chats" ? (
        <ChatPage key={identity} route={route} onChange={() => setRevision((count) => count + 1)} />
      ) : (
        <StackPage key={identity} route={route} />
      )}
    </>
  );
}

takeTokenFromAddress();
render(<Inspector />, document.body);
