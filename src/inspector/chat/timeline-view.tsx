import type { Step } from "../../index.js";
import { replayUrl, useResource } from "../api.js";
import { Shown } from "../notices.js";
import { href, type Route } from "../route.js";
import { timeText, valueText } from "../wording.js";

const shownSteps = 200;

export function TimelineView({ route, revision }: { route: Route; revision: number }) {
  const timeline = useResource<Step[]>(replayUrl(route, "timeline", { to: route.v, last: shownSteps }), revision);
  const at = (version: number) => href({ ...route, v: String(version), turn: undefined, swipe: undefined });
  return (
    <Shown resource={timeline}>
      {(steps) => (
        <>
          <ol aria-label="Steps, newest first">
            {steps.toReversed().map(({ version, time, type, summary, changes }) => (
              <li key={version}>
                <a class="step" href={at(version)} title={timeText(time)}>
                  <span class="number">{version}</span>
                  <code>{type}</code>
                  <span>
                    {summary}
                    {changes.map(({ path, before, after, omitted }) => (
                      <code key={JSON.stringify(path)} class="store-change">
                        {path.join(".")}: {omitted ? "changed" : `${valueText(before, 60)} → ${valueText(after, 60)}`}
                      </code>
                    ))}
                  </span>
                </a>
              </li>
            ))}
          </ol>
          {steps[0] && steps[0].version > 1 && <a href={at(steps[0].version - 1)}>Earlier steps</a>}
        </>
      )}
    </Shown>
  );
}
