// The form that submits a goal, now or on a schedule.
import { LIMITS } from "../goal/budget.js";
import { getAll, parseYamlField, path, postOnce, write } from "../lib/api.js";
import { useDraft } from "../lib/drafts.js";
import { upload } from "../lib/files.js";
import { useAction, useTitle } from "../lib/hooks.js";
import { go, link } from "../lib/router.js";
import { createStore } from "../lib/store.js";
import { html } from "../lib/view.js";
import { Code, Field, submitOnControlEnter, submitting, takeFocus } from "../parts/blocks.js";
import { FilePicker } from "../parts/file_picker.js";
import { Icon } from "../parts/icons.js";
import { ErrorNotice } from "../parts/notices.js";

const MORE_OPTIONS = ["model_calls", "tool_calls", "tasks", "replans", "labels", "role", "plan", "inputs"];

// Like the typed text, they outlast a visit to another page.
const chosenFiles = createStore(new Map());

function labelsOf(text) {
  const pairs = text.split("\n").filter((each) => each.trim()).map((each) => {
    const [, name, value] = each.match(/^([^=]+)=(.*)$/) ?? [];
    if (!name) throw new Error(`The label “${each.trim()}” has no value. Write it as name=value.`);
    return [name.trim(), value.trim()];
  });
  return Object.fromEntries(pairs);
}

async function submissionOf(fields) {
  const limits = Object.keys(LIMITS).filter((name) => fields[name]);
  return {
    goal: fields.goal.trim() || null,
    role: fields.role.trim() || null,
    plan: await parseYamlField("The plan", fields.plan),
    inputs: (await parseYamlField("The inputs", fields.inputs)) ?? {},
    budget: Object.fromEntries(limits.map((name) => [name, Number(fields[name])])),
    labels: labelsOf(fields.labels),
    approve_plan: "approve_plan" in fields,
    unattended: "unattended" in fields,
    undo: !("no_undo" in fields),
    files: await upload(chosenFiles.get()),
  };
}

async function schedule({ name, cron, timezone }, submission) {
  const taken = await getAll(path("schedules"), { limit: 1000 });
  if (taken.some((each) => each.name === name)) throw new Error(`There is a schedule ${name} already. Choose another name, or delete that one.`);
  await write("PUT", path("schedules", name), { json: { cron, timezone, submission } });
}

export function NewGoalPage({ query: { repeat } }) {
  const title = repeat ? "New schedule" : "New goal";
  useTitle(title);
  const [files, draft, action] = [chosenFiles.use(), useDraft("new goal"), useAction()];

  async function submit(fields) {
    const submission = await submissionOf(fields);
    if (repeat) await schedule(fields, submission);
    go(link(repeat ? ["schedules"] : ["goals", (await postOnce(path("goals"), submission)).id]));
    draft.forget();
    chosenFiles.set(new Map());
  }

  const limit = (name) =>
    html`<${Field} label=${LIMITS[name].field ?? LIMITS[name].label}><input type="number" min="0" step="any" placeholder="default" ...${draft.field(name)} /><//>`;
  return html`<div class="page narrow">
    <h1>${title}</h1>
    <form class="card card-body stack roomy" onKeyDown=${submitOnControlEnter} onSubmit=${submitting((fields) => action.run(() => submit(fields)))}>
      <${Field} label="What do you want done?">
        <textarea rows="4" ref=${takeFocus} placeholder="Say what a good result looks like. The planner works out the steps." ...${draft.field("goal")} />
      <//>
      ${repeat && html`<fieldset><legend>Schedule</legend><div class="fields">
        <${Field} label="Name"><input required ...${draft.field("name")} /><//>
        <${Field} label="Cron line"><input required placeholder="0 9 * * mon-fri" ...${draft.field("cron")} /><//>
        <${Field} label="Time zone"><input required ...${draft.field("timezone", Intl.DateTimeFormat().resolvedOptions().timeZone)} /><//>
      </div></fieldset>`}
      <fieldset><legend>Files</legend><${FilePicker} files=${files} onChange=${chosenFiles.set} /></fieldset>
      <fieldset><legend>Budget</legend><div class="fields">${["cost_usd", "tokens", "seconds"].map(limit)}</div></fieldset>
      <div class="stack">
        <label class="line"><input ...${draft.checkbox("approve_plan")} />Show me the plan before it runs</label>
        <label class="line"><input ...${draft.checkbox("unattended")} />Never wait for a person: fail with the partial results</label>
        <label class="line"><input ...${draft.checkbox("no_undo")} />Leave its effects standing if it fails or is cancelled</label>
      </div>
      <details class="disclosure" open=${MORE_OPTIONS.some((name) => name in draft.values)}>
        <summary><${Icon} name="chevron" />More options</summary>
        <div class="disclosed stack">
          <div class="fields">${["model_calls", "tool_calls", "tasks", "replans"].map(limit)}</div>
          <${Field} label="Labels" hint="One name=value a line"><textarea rows="2" ...${draft.field("labels")} /><//>
          <${Field} label="Role" hint="Run the goal as one task of this role, with no planning"><input ...${draft.field("role")} /><//>
          <${Field} label="Your own plan, as YAML or JSON"><${Code} rows="5" ...${draft.field("plan")} /><//>
          <${Field} label="Inputs, as YAML or JSON"><${Code} rows="2" ...${draft.field("inputs")} /><//>
        </div>
      </details>
      <${ErrorNotice} error=${action.error} />
      <div class="buttons end">
        <a class="button" href=${repeat ? "#/schedules" : "#/goals"}>Back</a>
        <button class="primary" disabled=${action.isBusy}>${action.isBusy ? "Submitting…" : "Submit"}</button>
      </div>
    </form>
  </div>`;
}
