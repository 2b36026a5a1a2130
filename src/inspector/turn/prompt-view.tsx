import { useMemo } from "preact/hooks";
import type { ExplainedMessage, ExplainedSpan, Explanation } from "../../index.js";
import { count, heading } from "../wording.js";
import { Budget } from "./budget.js";

/** It can be thousands of elements, and must not be drawn again each time that the chat beside it scrolls. */
export function PromptView({ explanation }: { explanation: Explanation }) {
  return useMemo(
    () => (
      <>
        <Budget explanation={explanation} />
        <ol class="prompt" aria-label="Prompt">
          {explanation.messages.map((message, index) => (
            <PromptMessage key={index} message={message} />
          ))}
        </ol>
      </>
    ),
    [explanation],
  );
}

interface Passage {
  source: ExplainedSpan["source"];
  spans: ExplainedSpan[];
}

/** What the builder puts between two sources goes with the text beside it. */
function passagesOf(spans: ExplainedSpan[]): Passage[] {
  const passages: Passage[] = [];
  for (const span of spans) {
    const { source } = span;
    const last = passages.at(-1);
    if (last?.source.kind === "layout") last.source = source;
    const continues = source.kind === "layout" || (last?.source.kind === source.kind && last.source.id === source.id);
    if (last && continues) last.spans.push(span);
    else passages.push({ source, spans: [span] });
  }
  return passages;
}

function PromptMessage({ message: { role, name, tokens, spans } }: { message: ExplainedMessage }) {
  return (
    <li class="prompt-message">
      <div class="role">
        <strong>{role}</strong>
        {name && <span>{name}</span>}
        <span>{count(tokens, "token")}</span>
      </div>
      <div class="passages">
        {passagesOf(spans).map((passage, index) => (
          <SourcePassage key={index} {...passage} />
        ))}
      </div>
    </li>
  );
}

function SourcePassage({ source, spans }: Passage) {
  const causes = new Set(spans.flatMap(({ via = [] }) => via.map(({ label }) => label)));
  return (
    <div class="passage" data-kind={source.kind}>
      <div class="origin">
        <strong class="clipped">{heading(source.label)}</strong>
        {[...causes].map((cause) => (
          <code key={cause} class="clipped">
            {cause}
          </code>
        ))}
        <span class="number">{spans.reduce((sum, { tokens }) => sum + tokens, 0)}</span>
      </div>
      <p class="text" dir="auto">
        {spans.map(({ text, via }, index) =>
          via ? (
            <mark key={index} title={via.map(({ label }) => label).join(" › ")}>
              {text}
            </mark>
          ) : (
            text
          ),
        )}
      </p>
    </div>
  );
}
