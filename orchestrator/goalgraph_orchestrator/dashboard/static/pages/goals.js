// The list of goals.
import { get, path } from "../lib/api.js";
import { compact, dollars, elapsed, titleOf } from "../lib/format.js";
import { useData, useTitle } from "../lib/hooks.js";
import { go, link, linkHere } from "../lib/router.js";
import { may } from "../lib/store.js";
import { html } from "../lib/view.js";
import { Moment, submitting, Table } from "../parts/blocks.js";
import { Icon } from "../parts/icons.js";
import { Empty, Loaded } from "../parts/notices.js";
import { Progress, State } from "../parts/states.js";

const PAGE_SIZE = 25;
const FILTERS = new Map([
  ["all", []],
  ["active", ["planning", "running"]],
  ...["waiting", "succeeded", "failed", "cancelled"].map((state) => [state, [state]]),
]);

export function GoalsPage({ query: { state = "all", label = "", cursors = "" } }) {
  useTitle("Goals");
  // The cursors of all pages so far are kept, because the API pages one way only.
  const trail = cursors.split(",").filter(Boolean);
  const labels = label.split(",").map((each) => each.trim());
  const asked = { state: FILTERS.get(state), label: labels, cursor: trail.at(-1), limit: PAGE_SIZE };
  const goals = useData(() => get(path("goals"), asked), [state, label, cursors], { everyMs: 2000 });
  const pageLink = (text, to) => html`<a class="button" href=${linkHere({ cursors: to.join(",") })}>${text}</a>`;
  return html`<div class="page">
    <div class="heading">
      <h1>Goals</h1>
      ${may("submit") && html`<a class="button primary" href="#/new"><${Icon} name="plus" />New goal</a>`}
    </div>
    <div class="toolbar">
      <nav class="segments" aria-label="Filter by state">
        ${[...FILTERS.keys()].map((name) => html`<a href=${linkHere({ state: name, cursors: null })} aria-current=${name === state}>${name}</a>`)}
      </nav>
      <form key=${label} role="search" onSubmit=${submitting((fields) => go(linkHere({ ...fields, cursors: null })))}>
        <input name="label" type="search" aria-label="Filter by label" placeholder="Filter by label: name=value" defaultValue=${label} />
      </form>
    </div>
    <${Loaded} from=${goals}>${({ items, next }) => html`
      <div class="card">${items.length ? html`<${GoalTable} goals=${items} />` : html`<${NoGoals} isFiltered=${state !== "all" || label || cursors} />`}</div>
      <div class="buttons end">${trail.length > 0 && pageLink("Newer", trail.slice(0, -1))}${next && pageLink("Older", [...trail, next])}</div>`}
    <//>
  </div>`;
}

export const Labels = ({ labels }) =>
  Object.entries(labels).map(
    ([name, value]) => html`<a class="chip" href=${link(["goals"], { label: `${name}=${value}` })}>${name}=${value}</a>`,
  );

const GoalTable = ({ goals }) =>
  html`<${Table} label="Goals" class="goals" headings=${["Goal", "State", "Tasks", ">Tokens", ">Cost", ">Time", ">Submitted"]}>
    ${goals.map((goal) => html`<tr key=${goal.id}>
      <td class="wide">
        <a class="title" href=${link(["goals", goal.id])}>${titleOf(goal, 140)}</a>
        <div class="chips"><span class="mono muted">${goal.id}</span><${Labels} labels=${goal.labels} /></div>
      </td>
      <td><${State} state=${goal.state} /></td>
      <td><${Progress} counts=${goal.progress} /></td>
      <td class="number optional">${compact(goal.usage.tokens)}</td>
      <td class="number">${dollars(goal.usage.cost_usd)}</td>
      <td class="number optional">${elapsed({ started_at: goal.created_at, ended_at: goal.ended_at })}</td>
      <td class="number muted"><${Moment} at=${goal.created_at} /></td>
    </tr>`)}
  <//>`;

const NoGoals = ({ isFiltered }) =>
  isFiltered
    ? html`<${Empty} title="No goal matches"><a href="#/goals">Show all goals</a><//>`
    : html`<${Empty} title="No goals yet">Start one with “New goal”, or with <code>goalgraph run "…"</code>.<//>`;
