// How a goal turned out: its answer, what stands beside it, and what each role spent.
import { compact, count, dollars, oneLine } from "../lib/format.js";
import { html } from "../lib/view.js";
import { Card, Disclosure, List, Part, Table, Value } from "../parts/blocks.js";
import { Caveats, Failure, Sources, TaskLink } from "../parts/evidence.js";
import { Markdown } from "../parts/markdown.js";
import { State } from "../parts/states.js";
import { FileList } from "./files.js";

export function Result({ goal }) {
  const partial = Object.entries(goal.partial);
  const hasResult = goal.state === "succeeded";
  const hasAnything = hasResult || [partial, goal.failures, goal.effects].some((list) => list.length);
  return html`
    ${hasAnything &&
    html`<${Card} title=${hasResult ? "Result" : "So far"}>
      ${hasResult && html`<${Markdown} value=${goal.result} />`}
      <${Part} title="Files" when=${goal.files.length}><${FileList} goal=${goal} /><//>
      <${Sources} sources=${goal.sources} />
      <${Caveats} caveats=${goal.caveats} />
      <${Part} title="Failures" when=${goal.failures.length}>
        <${List} items=${goal.failures} step=${5}>${(failure) => html`<${Failure} failure=${failure} />`}<//>
      <//>
      <${Part} title="Outputs" when=${partial.length}>
        <${List} items=${partial} step=${10}>${([id, output]) => html`
          <${Disclosure} summary=${html`<span class="mono">${id}</span><span class="muted clip">${oneLine(output)}</span>`}><${Markdown} value=${output} /><//>`}
        <//>
      <//>
      <${Part} title="Effects on the outside world" when=${goal.effects.length}>
        <${List} items=${goal.effects}>${(effect) => html`<${Effect} effect=${effect} />`}<//>
      <//>
    <//>`}
    ${Object.keys(goal.usage_by_role).length > 0 && html`<${Spending} byRole=${goal.usage_by_role} />`}`;
}

const Effect = ({ effect }) =>
  html`<${Disclosure} summary=${html`<${State} state=${effect.state} /><span class="mono clip">${effect.tool} ${oneLine(effect.args)}</span>${effect.abandoned && html`<span class="state tone-warn">abandoned</span>`}`}>
    <p>Called by <${TaskLink} id=${effect.task} />${effect.irreversible && ". It cannot be undone"}.</p>
    <${Value} value=${{ args: effect.args, result: effect.result ?? undefined, error: effect.error ?? undefined }} />
  <//>`;

const Spending = ({ byRole }) =>
  html`<div class="card">
    <${Table} label="Spending by role" headings=${["Spending by role", ">Model calls", ">Tool calls", ">Tokens", ">Cost"]}>
      ${Object.entries(byRole).map(([role, usage]) => html`<tr>
        <td>${role}</td>
        ${[count(usage.model_calls), count(usage.tool_calls), compact(usage.tokens), dollars(usage.cost_usd)].map((text) => html`<td class="number">${text}</td>`)}
      </tr>`)}
    <//>
  </div>`;
