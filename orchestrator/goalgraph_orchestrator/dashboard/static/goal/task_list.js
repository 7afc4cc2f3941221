// Every task of a goal, to search and to filter by state.
import { useState } from "preact/hooks";
import { count, elapsed, oneLine, purposeOf } from "../lib/format.js";
import { classes, html } from "../lib/view.js";
import { Table, useFirst } from "../parts/blocks.js";
import { TaskLink } from "../parts/evidence.js";
import { Empty } from "../parts/notices.js";
import { State, wordOf } from "../parts/states.js";

export function TaskList({ tree, selected }) {
  const [state, setState] = useState(null);
  const [search, setSearch] = useState("");
  const all = [...tree.tasks.values()];
  const matches = (task) => `${task.id} ${task.role} ${purposeOf(task.spec)}`.toLowerCase().includes(search.toLowerCase());
  const [tasks, more] = useFirst(all.filter((task) => (!state || wordOf(task.state) === state) && (!search || matches(task))));
  const filter = (name, label, size) =>
    html`<button aria-pressed=${name === state} onClick=${() => setState(name)}>${label}<span class="muted">${count(size)}</span></button>`;
  return html`<div class="toolbar">
      <div class="segments" role="group" aria-label="Filter by state">
        ${filter(null, "all", all.length)}
        ${[...Map.groupBy(all, (task) => wordOf(task.state))].map(([word, { length }]) => filter(word, word, length))}
      </div>
      <input type="search" aria-label="Search the tasks" placeholder="Search by id, role or job" onInput=${(event) => setSearch(event.target.value)} />
    </div>
    <div class="card">
      ${tasks.length === 0
        ? html`<${Empty} title="No task matches" />`
        : html`<${Table} label="Tasks" headings=${["Task", "State", "Role", "Job", ">Took"]}>
            ${tasks.map((task) => html`<tr key=${task.id} class=${classes(task.id === selected && "is-selected")}>
              <td><${TaskLink} id=${task.id} /></td>
              <td><${State} state=${task.state} /></td>
              <td>${task.role}</td>
              <td class="wide muted">${oneLine(purposeOf(task.spec), 120)}</td>
              <td class="number">${elapsed(task)}</td>
            </tr>`)}
          <//>`}
      ${more}
    </div>`;
}
