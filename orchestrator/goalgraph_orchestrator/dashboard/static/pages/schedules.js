// Submissions that are made again and again.
import { get, getAll, path, post, postOnce, write } from "../lib/api.js";
import { duration, localTime, visible } from "../lib/format.js";
import { useAction, useData, useTitle } from "../lib/hooks.js";
import { go, link } from "../lib/router.js";
import { may } from "../lib/store.js";
import { html } from "../lib/view.js";
import { Disclosure, Facts, List, Part, useFirst, Value } from "../parts/blocks.js";
import { ConfirmButton } from "../parts/dialog.js";
import { Icon } from "../parts/icons.js";
import { Empty, ErrorNotice, Loaded, Notice } from "../parts/notices.js";
import { State } from "../parts/states.js";

export function SchedulesPage() {
  useTitle("Schedules");
  const schedules = useData(() => getAll(path("schedules"), { limit: 1000 }), [], { everyMs: 4000 });
  const [first, more] = useFirst(schedules.data ?? [], 25);
  return html`<div class="page narrow">
    <div class="heading">
      <h1>Schedules</h1>
      ${may("submit") && html`<a class="button primary" href=${link(["new"], { repeat: "yes" })}><${Icon} name="plus" />New schedule</a>`}
    </div>
    <${Loaded} from=${schedules}>${() => html`
      ${first.map((schedule) => html`<${Schedule} key=${schedule.name} schedule=${schedule} />`)}${more}
      ${first.length === 0 && html`<div class="card"><${Empty} icon="clock" title="No schedules yet">A schedule submits a goal at set times.<//></div>`}`}
    <//>
  </div>`;
}

function Schedule({ schedule: { name, state, reason, cron, timezone, every_seconds, overlap, missed, created_by, next, runs } }) {
  const action = useAction();
  const address = path("schedules", name);
  const button = (label, work) => html`<button aria-disabled=${action.isBusy} onClick=${() => action.run(work)}>${label}</button>`;
  return html`<article class="card" aria-label=${`Schedule ${name}`}>
    <header>
      <h2>${name}</h2><span class="grow"><${State} state=${state} /></span>
      ${may("submit") && html`<div class="buttons">
        ${button("Run now", async () => go(link(["goals", (await postOnce(`${address}/run`)).id])))}
        ${button(state === "active" ? "Pause" : "Resume", () => post(`${address}/${state === "active" ? "pause" : "resume"}`))}
        <${ConfirmButton} label="Delete" title=${`Delete the schedule ${name}?`} confirm="Delete the schedule" isDangerous onConfirm=${() => write("DELETE", address)}>
          <p>It makes no more goals. Those that it made stay, and the open ones go on.</p>
        <//>
      </div>`}
    </header>
    <div class="card-body stack">
      <${ErrorNotice} error=${action.error} />
      ${reason && html`<${Notice} tone=${state === "stopped" ? "bad" : "warn"} title=${state === "stopped" ? "It has stopped" : "A restore has paused it"}><p>${visible(reason)}</p><//>`}
      <${Facts} facts=${{
        When: cron ? html`<code>${cron}</code> in ${timezone}` : `every ${duration(every_seconds)}`,
        Next: next.length > 0 && next.slice(0, 3).map((at) => html`<div>${localTime(at)}</div>`),
        "On overlap": overlap,
        "Missed ticks": missed,
        "Acts as": created_by,
      }} />
      <${Disclosure} summary="What it submits"><${Submission} address=${address} /><//>
      <${Part} title="Last runs" when=${runs.length}>
        <${List} items=${runs} step=${3}>${(run) => html`<div class="line">
          <${State} state=${run.state ?? (run.goal ? "pruned" : "skipped")} />
          <span>${run.goal ? html`<a href=${link(["goals", run.goal])}>${localTime(run.at)}</a>` : `${localTime(run.at)}: ${visible(run.skipped)}`}</span>
        </div>`}<//>
      <//>
    </div>
  </article>`;
}

const Submission = ({ address }) =>
  html`<${Loaded} from=${useData(() => get(address), [address])}>${({ submission }) => html`<${Value} value=${submission} />`}<//>`;
