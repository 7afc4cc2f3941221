// A goal's events, newest first.
import { useEffect, useState } from "preact/hooks";
import { followEvents } from "../lib/events.js";
import { count, duration, oneLine } from "../lib/format.js";
import { html } from "../lib/view.js";
import { Table } from "../parts/blocks.js";
import { TaskLink } from "../parts/evidence.js";

const FIRST_EVENTS = 200;

export function EventLog({ goal }) {
  const [size, setSize] = useState(FIRST_EVENTS);
  const [events, setEvents] = useState([]);
  useEffect(() => {
    const stop = new AbortController();
    let seen = [];
    const keep = (news) => setEvents((seen = seen.concat(news).slice(-size)));
    followEvents(goal.id, Math.max(0, goal.last_event - size), keep, stop.signal);
    return () => stop.abort();
  }, [goal.id, size]);
  const detailOf = ({ data }) =>
    Object.entries(data).filter(([, value]) => value != null && value !== "").map(([name, value]) => `${name}: ${oneLine(value, 300)}`).join(" · ");
  return html`<div class="card">
    <${Table} label="Events" class="dense folding" headings=${[">#", ">After", "Event", "Task", "Detail"]}>
      ${events.toReversed().map((event) => html`<tr key=${event.id}>
        <td class="number muted">${event.id}</td>
        <td class="number" title=${event.at}>${duration((Date.parse(event.at) - Date.parse(goal.created_at)) / 1000)}</td>
        <td class="mono">${event.type}</td>
        <td>${event.task && html`<${TaskLink} id=${event.task} />`}</td>
        <td class="wide muted">${detailOf(event)}</td>
      </tr>`)}
    <//>
    ${events[0]?.id > 1 && html`<button class="more" onClick=${() => setSize(size * 3)}>Show earlier events (${count(events[0].id - 1)} left)</button>`}
  </div>`;
}
