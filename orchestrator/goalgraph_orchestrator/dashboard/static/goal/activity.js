// What running tasks are writing and doing. None of it is stored, so it is drawn from the event stream alone.
import { oneLine, visible } from "../lib/format.js";
import { html } from "../lib/view.js";
import { Card, List, Part } from "../parts/blocks.js";
import { TaskLink } from "../parts/evidence.js";
import { StateIcon } from "../parts/states.js";

const SHOWN_CHARS = 20_000;

/** Each task's `text` so far and latest `progress`, after these events. */
export function activityAfter(before, events) {
  const tasks = new Map(before);
  for (const { id, type, task, data } of events) {
    const known = tasks.get(task);
    if (type === "output.delta") tasks.set(task, { ...known, text: ((known?.text ?? "") + data.text).slice(-SHOWN_CHARS) });
    else if (type === "output.reset") tasks.set(task, { ...known, text: "" });
    else if (type === "task.progress") tasks.set(task, { ...known, progress: data.text });
    else if (id && type === "task.running" && known) tasks.set(task, { ...known, progress: null });
  }
  return tasks;
}

const isAtWork = (task, { text, progress } = {}) => ["running", "checking"].includes(task?.state) && (text || progress);

const Writing = ({ text, progress }) => html`
  ${progress && html`<p class="muted">${oneLine(progress, 300)}</p>`}
  ${text && html`<div class="writing"><p class="lines">${visible(text)}</p></div>`}`;

export function Activity({ tree, activity }) {
  const busy = [...activity.use()].filter(([id, doing]) => isAtWork(tree.tasks.get(id), doing));
  return busy.length > 0 && html`<${Card} title="Now">
    <${List} items=${busy} step=${5}>${([id, doing]) => html`
      <div class="line"><${StateIcon} state="running" /><${TaskLink} id=${id} /></div>
      <div class="indented"><${Writing} ...${doing} /></div>`}
    <//>
  <//>`;
}

export function TaskActivity({ task, activity }) {
  const doing = activity.use().get(task.id);
  return html`<${Part} title="Now" when=${isAtWork(task, doing)}><${Writing} ...${doing} /><//>`;
}
