// What a person can do to a goal: cancel it, retry it, run a task again, and refresh it.
import { useState } from "preact/hooks";
import { path, post } from "../lib/api.js";
import { upload } from "../lib/files.js";
import { useAction } from "../lib/hooks.js";
import { go, link } from "../lib/router.js";
import { may } from "../lib/store.js";
import { html } from "../lib/view.js";
import { Field } from "../parts/blocks.js";
import { ConfirmButton } from "../parts/dialog.js";
import { FilePicker } from "../parts/file_picker.js";
import { ErrorNotice } from "../parts/notices.js";
import { Outlooks } from "./comparison.js";
import { hasEnded } from "./live.js";
import { isHelper } from "./tree.js";

export function Actions({ goal }) {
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
    ${hasEnded(goal) && html`<${RefreshButton} goal=${goal} />`}
  </div>`;
}

function RefreshButton({ goal }) {
  const [files, setFiles] = useState(new Map());
  const [forecast, setForecast] = useState(null);
  const preview = useAction();
  const refresh = async (options) =>
    post(path("goals", goal.id, "refresh"), { files: files.size ? await upload(files) : null, ...options });
  function choose(chosen) {
    setFiles(chosen);
    setForecast(null);
  }
  const start = async () => go(link(["goals", (await refresh()).id]));
  const look = () => preview.run(async () => setForecast(await refresh({ dry_run: true })));
  return html`<${ConfirmButton} label="Refresh" icon="file" title="Refresh this goal" confirm="Start the refresh" onConfirm=${start}>
    <p>A new goal runs only the tasks whose inputs changed. Give all of its files as they are now, or none to keep the earlier ones.</p>
    <${FilePicker} files=${files} onChange=${choose} />
    ${forecast ? html`<${Outlooks} tasks=${forecast.tasks} />` : html`<div><button type="button" disabled=${preview.isBusy} onClick=${look}>Show what would run</button></div>`}
    <${ErrorNotice} error=${preview.error} />
  <//>`;
}

export function RerunButton({ goal, task }) {
  if (!may("submit") || !hasEnded(task) || isHelper(task) || task.state === "dropped") return null;
  const rerun = ({ note }) => post(path("goals", goal.id, "retry"), { from_task: task.id, note: note || null });
  return html`<div class="part">
    <${ConfirmButton} label="Run again from here" icon="again" title=${`Run again from ${task.id}?`} confirm="Roll back and run" onConfirm=${rerun}>
      <p>The goal goes back to before this task. Its output and files are discarded, with those of all that depends on it. Calls that cannot be undone stay made.</p>
      ${task.kind === "agent" && html`<${Field} label="A note for the model (optional)"><textarea name="note" rows="2" /><//>`}
    <//>
  </div>`;
}
