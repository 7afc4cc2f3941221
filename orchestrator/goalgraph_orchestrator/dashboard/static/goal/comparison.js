// A refreshed goal beside the one that it was made from.
import { get, path } from "../lib/api.js";
import { compact, dollars, plural, visible } from "../lib/format.js";
import { useData } from "../lib/hooks.js";
import { html } from "../lib/view.js";
import { Card, Chips, Disclosure, Facts, List } from "../parts/blocks.js";
import { Answer } from "../parts/markdown.js";
import { Loaded } from "../parts/notices.js";
import { hasEnded } from "./live.js";

const VERDICTS = { run: "tone-busy", maybe: "tone-warn", reuse: "tone-quiet" };

export const Outlooks = ({ tasks }) =>
  html`<${List} items=${tasks.toSorted((a, b) => (a.verdict === "reuse") - (b.verdict === "reuse"))} step=${10}>${({ task, verdict, why }) => html`
    <div class="line"><span class=${`state change ${VERDICTS[verdict]}`}>${verdict}</span><span class="mono">${task}</span><span class="muted grow">${visible(why)}</span></div>`}
  <//>`;

export const Comparison = ({ goal }) => goal.refreshed_from && hasEnded(goal) && html`<${Differences} goal=${goal} />`;

function Differences({ goal }) {
  const comparison = useData(() => get(path("goals", goal.id, "comparison")), [goal.id], { version: goal.ended_at });
  const changes = (files) => files.length > 0 && html`<${Chips} names=${files.map((file) => `${file.change} ${file.path}`)} />`;
  return html`<${Card} title="Against the earlier goal">
    <${Loaded} from=${comparison}>${({ result_changed, earlier_result, input_files, files, tasks, saved }) => html`<div class="stack">
      <${Facts} facts=${{
        Result: result_changed != null && (result_changed ? "changed" : "the same"),
        "Input files": changes(input_files),
        "Produced files": changes(files),
        Saved: `${plural(saved.model_calls, "model call")}, ${plural(saved.tool_calls, "tool call")}, ${compact(saved.tokens)} tokens, ${dollars(saved.cost_usd)}`,
      }} />
      ${result_changed && html`<${Disclosure} summary="The earlier result"><${Answer} value=${earlier_result} /><//>`}
      <${Outlooks} tasks=${tasks} />
    </div>`}<//>
  <//>`;
}
