// The inbox of what waits for a person, and the history of what was decided.
import { useTitle } from "../lib/hooks.js";
import { link } from "../lib/router.js";
import { html } from "../lib/view.js";
import { History, One, Waiting } from "../request/lists.js";
import { Together } from "../request/together.js";

export function RequestsPage({ query: { state = "open", goal, each } }) {
  useTitle("Requests");
  if (goal && each) return html`<${Together} key=${`${goal} ${each}`} goal=${goal} each=${each} />`;
  return html`<div class="page narrow">
    <div class="heading">
      <h1>Requests</h1>
      <nav class="segments" aria-label="Filter by state">
        <a href=${link(["requests"], { goal })} aria-current=${state === "open"}>Open</a>
        <a href=${link(["requests"], { goal, state: "decided" })} aria-current=${state !== "open"}>History</a>
      </nav>
    </div>
    ${goal && html`<p class="muted">Only those of <a href=${link(["goals", goal])}>one goal</a>. <a href="#/requests">Show all</a></p>`}
    <${state === "open" ? Waiting : History} key=${goal} only=${goal} />
  </div>`;
}

/** Where the link in a notification leads. */
export function RequestPage({ id }) {
  useTitle("Request");
  return html`<div class="page narrow">
    <div class="heading"><h1>Request</h1><a href="#/requests">All requests</a></div>
    <${One} id=${id} />
  </div>`;
}
