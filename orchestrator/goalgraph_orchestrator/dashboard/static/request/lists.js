// Lists of requests: those that wait, and those that were decided. Either stands on the page of a `goal`,
// or on a page of its own, which may be `only` for the goal with that id.
import { useRef, useState } from "preact/hooks";
import { get, path } from "../lib/api.js";
import { useData } from "../lib/hooks.js";
import { linkHere, route } from "../lib/router.js";
import { html } from "../lib/view.js";
import { Empty, Loaded } from "../parts/notices.js";
import { Request } from "./card.js";

const PAGE_SIZE = 25;
const GOALS_PAGE_SIZE = 3;
const POLL_MS = 2000;

function useTitles(isWanted) {
  const titles = useRef(new Map()).current;
  async function learn(requests) {
    const unknown = new Set(requests.map((request) => request.goal).filter((id) => isWanted && !titles.has(id)));
    await Promise.all([...unknown].map(async (id) => titles.set(id, (await get(path("goals"), { q: id })).items[0]?.title)));
  }
  return [learn, (request) => html`<${Request} key=${request.id} request=${request} goalTitle=${titles.get(request.goal)} />`];
}

async function current(request) {
  try {
    return await get(path("requests", request.id));
  } catch (error) {
    if (error.status !== 404) throw error;
    return { ...request, state: "withdrawn" }; // Its goal was deleted.
  }
}

export function One({ id }) {
  const [learnTitles, card] = useTitles(true);

  async function load() {
    const request = await get(path("requests", id));
    await learnTitles([request]);
    return request;
  }

  const loaded = useData(load, [id], { everyMs: POLL_MS, isFinal: ({ state }) => state !== "open" });
  return html`<${Loaded} from=${loaded}>${card}<//>`;
}

/** A card that has been on show keeps its place, decided or not, and new ones come last. */
export function Waiting({ goal, only }) {
  const step = goal ? GOALS_PAGE_SIZE : PAGE_SIZE;
  const [limit, setLimit] = useState(step);
  const [learnTitles, card] = useTitles(!goal);
  const shown = useRef(new Map()).current;

  async function load() {
    const { items, next } = await get(path("requests"), { goal: goal?.id ?? only, limit });
    const gone = [...shown.values()].filter(({ id, state }) => state === "open" && !items.some((each) => each.id === id));
    const [closed] = await Promise.all([Promise.all(gone.map(current)), learnTitles(items)]);
    for (const request of [...closed, ...items]) shown.set(request.id, request);
    return { requests: [...shown.values()], next };
  }

  const loaded = useData(load, [], { everyMs: goal ? undefined : POLL_MS, version: `${limit} ${goal?.last_event}` });
  if (goal && !loaded.data && !loaded.error) return null;
  return html`<${Loaded} from=${loaded}>${({ requests, next }) => html`
    ${requests.map(card)}
    ${next && html`<button class="more" onClick=${() => setLimit(limit + step)}>Show more requests</button>`}
    ${!goal && !next && requests.every(({ state }) => state !== "open") &&
    html`<div class="card"><${Empty} title="Nothing waits for you">Approvals, questions and budgets that ran out arrive here.<//></div>`}`}
  <//>`;
}

export function History({ goal, only }) {
  const { cursor } = route.use().query;
  const [learnTitles, card] = useTitles(!goal);

  async function load() {
    const page = await get(path("requests"), { goal: goal?.id ?? only, state: "decided", cursor, limit: PAGE_SIZE });
    await learnTitles(page.items);
    return page;
  }

  const loaded = useData(load, [cursor], { everyMs: POLL_MS });
  const pageLink = (text, to) => html`<a class="button" href=${linkHere({ cursor: to })}>${text}</a>`;
  return html`<${Loaded} from=${loaded}>${({ items }) =>
      items.length ? items.map(card) : html`<div class="card"><${Empty} title=${cursor ? "There are no older decisions" : "Nothing has been decided yet"} /></div>`}
    <//>
    <div class="buttons end">${cursor && pageLink("Newest", null)}${loaded.data?.next && pageLink("Older", loaded.data.next)}</div>`;
}
