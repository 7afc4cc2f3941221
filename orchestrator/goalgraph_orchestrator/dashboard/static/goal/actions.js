// What a person can do to a goal: cancel it, retry it, run a task again, and refresh it.
import { path, post, postOnce } from "../lib/api.js";
import { useDraft } from "../lib/drafts.js";
import { may } from "../lib/store.js";
import { html } from "../lib/view.js";
import { Field } from "../parts/blocks.js";
import { ConfirmButton } from "../parts/dialog.js";
import { hasEnded } from "./live.js";
import { RefreshButton } from "./refresh.js";
import { isHelper } from "./tree.js";

export function Actions({ goal, submission }) {
  if (!may("submit")) return null;
  const ask = (action) => () => post(path("goals", goal.id, action));
  return html`<div class="buttons">
    ${!hasEnded(goal) &&
    html`<${ConfirmButton} label="Cancel" icon="barred" title="Cancel this goal?" confirm="Cancel the goal" isDangerous onConfirm=${ask("cancel")}>
      <p>Its running tasks stop. What it has done stays readable, and you can retry it later.</p>
    <//>`}
    ${hasEnded(goal) && (goal.state !== "succeeded" || goal.failures.length > 0) &&
    html`<${ConfirmButton} label="Retry" icon="again" title="Retry this goal?" confirm="Retry the goal" onConfirm=${ask("retry")}>
      <p>The tasks that failed or were cancelled run again, with those that depend on them. The rest is kept.</p>
    <//>`}
    ${hasEnded(goal) && html`<${RefreshButton} goal=${goal} submission=${submission} />`}
  </div>`;
}

export function RerunButton({ goal, task }) {
  const draft = useDraft(`rerun ${goal.id} ${task.id}`);
  if (!may("submit") || !hasEnded(task) || isHelper(task) || task.state === "dropped") return null;
  const rerun = ({ note }) => postOnce(path("goals", goal.id, "retry"), { from_task: task.id, note: note || null }).then(draft.forget);
  return html`<div class="part">
    <${ConfirmButton} label="Run again from here" icon="again" title=${`Run again from ${task.id}?`} confirm="Roll back and run" onConfirm=${rerun}>
      <p>The goal goes back to before this task. Its output and files are discarded, with those of all that depends on it. Calls that cannot be undone stay made.</p>
      ${task.kind === "agent" && html`<${Field} label="A note for the model (optional)"><textarea rows="2" ...${draft.field("note")} /><//>`}
    <//>
  </div>`;
}
