// The form that submits a goal.
import { useRef, useState } from "preact/hooks";
import { path, post, randomText } from "../lib/api.js";
import { upload } from "../lib/files.js";
import { useAction, useTitle } from "../lib/hooks.js";
import { go, link } from "../lib/router.js";
import { html } from "../lib/view.js";
import { LIMITS } from "../goal/budget.js";
import { Field, submitting, takeFocus } from "../parts/blocks.js";
import { FilePicker } from "../parts/file_picker.js";
import { Icon } from "../parts/icons.js";
import { ErrorNotice } from "../parts/notices.js";
import { parseJsonField } from "../parts/request.js";

function labelsOf(text) {
  const pairs = text.split(",").filter((each) => each.trim()).map((each) => {
    const [, name, value] = each.match(/^([^=]+)=(.*)$/) ?? [];
    if (!name) throw new Error(`The label “${each.trim()}” has no value. Write it as name=value.`);
    return [name.trim(), value.trim()];
  });
  return Object.fromEntries(pairs);
}

function submissionOf(fields) {
  const limits = Object.keys(LIMITS).filter((name) => fields[name]);
  return {
    goal: fields.goal.trim() || null,
    role: fields.role.trim() || null,
    plan: fields.plan.trim() ? parseJsonField("The plan", fields.plan) : null,
    inputs: parseJsonField("The field “Inputs”", fields.inputs.trim() || "{}"),
    budget: Object.fromEntries(limits.map((name) => [name, Number(fields[name])])),
    labels: labelsOf(fields.labels),
    approve_plan: "approve_plan" in fields,
    unattended: "unattended" in fields,
  };
}

export function NewGoalPage() {
  useTitle("New goal");
  const [files, setFiles] = useState(new Map());
  const action = useAction();
  const sent = useRef({});

  async function submit(fields) {
    const submission = { ...submissionOf(fields), files: await upload(files) };
    // Sending the same form again, after a reply was lost, must not start a second goal.
    const text = JSON.stringify(submission);
    if (sent.current.text !== text) sent.current = { text, key: randomText() };
    const goal = await post(path("goals"), submission, { "Idempotency-Key": sent.current.key });
    go(link(["goals", goal.id]));
  }

  const submitOnControlEnter = (event) =>
    event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.currentTarget.requestSubmit();
  const limit = (name) =>
    html`<${Field} label=${LIMITS[name].field ?? LIMITS[name].label}><input name=${name} type="number" min="0" step="any" placeholder="default" /><//>`;
  return html`<div class="page narrow">
    <h1>New goal</h1>
    <form class="card card-body stack roomy" onKeyDown=${submitOnControlEnter} onSubmit=${submitting((fields) => action.run(() => submit(fields)))}>
      <${Field} label="What do you want done?">
        <textarea name="goal" rows="4" ref=${takeFocus} placeholder="Say what a good result looks like. The planner works out the steps." />
      <//>
      <fieldset><legend>Files</legend><${FilePicker} files=${files} onChange=${setFiles} /></fieldset>
      <fieldset><legend>Budget</legend><div class="fields">${["cost_usd", "tokens", "seconds"].map(limit)}</div></fieldset>
      <div class="stack">
        <label class="line"><input type="checkbox" name="approve_plan" />Show me the plan before it runs</label>
        <label class="line"><input type="checkbox" name="unattended" />Never wait for a person: fail with the partial results</label>
      </div>
      <details class="disclosure">
        <summary><${Icon} name="chevron" />More options</summary>
        <div class="disclosed stack">
          <div class="fields">${["model_calls", "tool_calls", "tasks", "replans"].map(limit)}</div>
          <${Field} label="Labels" hint="name=value, with commas between"><input name="labels" /><//>
          <${Field} label="Role" hint="Run the goal as one task of this role, with no planning"><input name="role" /><//>
          <${Field} label="Your own plan, as JSON"><textarea class="mono" name="plan" rows="5" spellcheck=${false} /><//>
          <${Field} label="Inputs, as JSON"><textarea class="mono" name="inputs" rows="2" spellcheck=${false} /><//>
        </div>
      </details>
      <${ErrorNotice} error=${action.error} />
      <div class="buttons end">
        <a class="button" href="#/goals">Back</a>
        <button class="primary" disabled=${action.isBusy}>${action.isBusy ? "Submitting…" : "Submit"}</button>
      </div>
    </form>
  </div>`;
}
