// The inbox of what waits for a person, and the history of what was decided.
import { useTitle } from "../lib/hooks.js";
import { link } from "../lib/router.js";
import { html } from "../lib/view.js";
import { History, Waiting } from "../request/lists.js";

export function RequestsPage({ query: { state = "open" } }) {
  useTitle("Requests");
  return html`<div class="page narrow">
    <div class="heading">
      <h1>Requests</h1>
      <nav class="segments" aria-label="Filter by state">
        <a href="#/requests" aria-current=${state === "open"}>Open</a>
        <a href=${link(["requests"], { state: "decided" })} aria-current=${state !== "open"}>History</a>
      </nav>
    </div>
    <${state === "open" ? Waiting : History} />
  </div>`;
}
