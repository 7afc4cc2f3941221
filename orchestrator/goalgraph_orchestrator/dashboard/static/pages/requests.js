// The inbox of what waits for a person.
import { useRef } from "preact/hooks";
import { get, path } from "../lib/api.js";
import { titleOf } from "../lib/format.js";
import { useData, useTitle } from "../lib/hooks.js";
import { link, linkHere } from "../lib/router.js";
import { html } from "../lib/view.js";
import { Empty, Loaded } from "../parts/notices.js";
import { Request } from "../parts/request.js";

const PAGE_SIZE = 25;

export function RequestsPage({ query: { state = "open", cursor } }) {
  useTitle("Requests");
  const titles = useRef(new Map()).current;

  async function load() {
    const page = await get(path("requests"), { state, cursor, limit: PAGE_SIZE });
    const unknown = new Set(page.items.map((request) => request.goal).filter((id) => !titles.has(id)));
    await Promise.all([...unknown].map(async (id) => titles.set(id, titleOf(await get(path("goals", id))))));
    return page;
  }

  const requests = useData(load, [state, cursor], { everyMs: 2000 });
  return html`<div class="page narrow">
    <div class="heading">
      <h1>Requests</h1>
      <nav class="segments" aria-label="Filter by state">
        ${["open", "all"].map((name) => html`<a href=${link(["requests"], { state: name })} aria-current=${name === state}>${name}</a>`)}
      </nav>
    </div>
    <${Loaded} from=${requests}>${({ items, next }) => html`
      ${items.map((request) => html`<${Request} key=${request.id} request=${request} goalTitle=${titles.get(request.goal)} />`)}
      ${items.length === 0 &&
      html`<div class="card"><${Empty} title="Nothing waits for you">Approvals, questions and budgets that ran out arrive here.<//></div>`}
      <div class="buttons end">
        ${cursor && html`<a class="button" href=${linkHere({ cursor: null })}>Oldest</a>`}
        ${next && html`<a class="button" href=${linkHere({ cursor: next })}>Newer</a>`}
      </div>`}
    <//>
  </div>`;
}
