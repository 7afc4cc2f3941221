// The open requests of one `for_each`, to read and then approve together.
import { useState } from "preact/hooks";
import { get, path, post } from "../lib/api.js";
import { count, visible } from "../lib/format.js";
import { useAction, useData } from "../lib/hooks.js";
import { link } from "../lib/router.js";
import { may } from "../lib/store.js";
import { html } from "../lib/view.js";
import { submitting } from "../parts/blocks.js";
import { Empty, ErrorNotice, Loaded, Notice } from "../parts/notices.js";
import { ignoreEnter, useArming } from "./reply.js";
import { Subject } from "./subject.js";

const MAX_SHOWN = 500;

const requestsIn = (number) => `${count(number)} ${number === 1 ? "request" : "requests"}`;

async function openRequests(goal, each) {
  const found = [];
  let cursor;
  do {
    const page = await get(path("requests"), { goal, cursor, limit: MAX_SHOWN });
    found.push(...page.items.filter((request) => request.for_each === each));
    cursor = page.next;
  } while (cursor && found.length <= MAX_SHOWN);
  found.sort((one, other) => one.task.localeCompare(other.task, "en", { numeric: true }));
  return { requests: found.slice(0, MAX_SHOWN), hasMore: found.length > MAX_SHOWN };
}

/** The list is loaded once and never grows, so a request that opens while the person reads is not approved unseen. */
export function Together({ goal, each }) {
  const [outcome, setOutcome] = useState();
  const loaded = useData(() => openRequests(goal, each), [outcome], { isConstant: true });
  const list = ({ requests, hasMore }) =>
    requests.length
      ? html`<${Checklist} requests=${requests} hasMore=${hasMore} onApproved=${setOutcome} />`
      : html`<div class="card"><${Empty} title="None of its requests is open" /></div>`;
  return html`<div class="page narrow">
    <div class="heading"><h1>Requests of ${visible(each)}</h1><a href=${link(["goals", goal])}>Go to the goal</a></div>
    ${outcome ? html`<${Outcome} outcome=${outcome} onNext=${() => setOutcome()} />` : html`<${Loaded} from=${loaded}>${list}<//>`}
  </div>`;
}

function Checklist({ requests, hasMore, onApproved }) {
  const [leftOut, setLeftOut] = useState(new Set());
  const action = useAction();
  const isArmed = useArming();
  const chosen = requests.map(({ id }) => id).filter((id) => !leftOut.has(id));
  const toggle = (id) => setLeftOut(leftOut.symmetricDifference(new Set([id])));
  const approve = async ({ note }) => onApproved(await post(path("requests", "approve"), { requests: chosen, note: note || null }));
  const row = (request) => html`<article key=${request.id} class="card card-body stack" aria-label=${request.task}>
    <div class="buttons">
      <label class="buttons grow"><input type="checkbox" checked=${!leftOut.has(request.id)} onChange=${() => toggle(request.id)} /><strong class="mono">${request.task}</strong></label>
      <a href=${link(["requests", request.id])}>Decide by itself</a>
    </div>
    <p class="lines muted">${visible(request.message)}</p>
    <${Subject} request=${request} reading=${{ isWhole: true }} />
  </article>`;
  // The button stands below the last request, so the way to it leads past all that it approves.
  return html`<form class="stack" onKeyDown=${ignoreEnter} onSubmit=${submitting((fields) => action.run(() => approve(fields)))}>
    <p class="muted">${requestsIn(requests.length)}${hasMore && ", and more after these"}. Those that you untick stay open, and so do those that open from now on.</p>
    ${requests.map(row)}
    ${may("approve")
      ? html`<div class="buttons">
          <button class="primary" disabled=${!isArmed || !chosen.length} aria-disabled=${action.isBusy}>Approve ${requestsIn(chosen.length)}</button>
          <input class="grow" name="note" aria-label="Note" placeholder="Note (optional)" autocomplete="off" />
        </div>`
      : html`<p class="muted">Deciding needs a key with the scope “approve”.</p>`}
    <${ErrorNotice} error=${action.error} />
  </form>`;
}

function Outcome({ outcome: { approved, already_closed }, onNext }) {
  const closed = Object.entries(already_closed).map(([id, state]) => html`<p><a href=${link(["requests", id])}>${id}</a> was already ${state}</p>`);
  return html`<div class="card"><${Empty} title=${`${requestsIn(approved.length)} approved`}><button onClick=${onNext}>Show those that are open now</button><//></div>
    ${closed.length > 0 && html`<${Notice} title="Your approval came too late for these">${closed}<//>`}`;
}
