import { useState } from "preact/hooks";
import { apiUrl, load, setToken } from "./api.js";

export function SignIn({ onDone }: { onDone: () => void }) {
  const [refusal, setRefusal] = useState<string>();
  async function submit(form: HTMLFormElement) {
    const token = String(new FormData(form).get("token")).trim();
    if (/[^!-~]/.test(token)) return setRefusal("That is not a token. Copy it again, with nothing around it.");
    setToken(token);
    const { failure } = await load(apiUrl("chats", { limit: 1 }));
    if (failure) setRefusal(failure.message);
    else onDone();
  }
  return (
    <main class="sign-in">
      <form
        onSubmit={(event) => {
          event.preventDefault();
          void submit(event.currentTarget);
        }}
      >
        <img src="inspector/icon.svg" alt="" width="48" height="48" />
        <h1>lorelog</h1>
        <p>See any past prompt, and where each piece of it came from.</p>
        <label for="token">Token</label>
        <input id="token" name="token" type="password" autocomplete="off" required />
        <button type="submit" class="primary">
          Open
        </button>
        {refusal && (
          <p role="alert" class="bad">
            {refusal}
          </p>
        )}
        <p class="dim">
          Make one with <code>lorelog tokens create</code>. It is kept until this tab closes.
        </p>
      </form>
    </main>
  );
}
