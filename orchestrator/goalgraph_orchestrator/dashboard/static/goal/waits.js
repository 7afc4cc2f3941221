// What a goal waits for, other than a person, and sending it a signal.
import { parseJsonField, path, postOnce } from "../lib/api.js";
import { useDraft } from "../lib/drafts.js";
import { localTime, visible } from "../lib/format.js";
import { link } from "../lib/router.js";
import { may } from "../lib/store.js";
import { html } from "../lib/view.js";
import { Card, Code, Field, List, Part, Value } from "../parts/blocks.js";
import { ConfirmButton } from "../parts/dialog.js";
import { TaskLink } from "../parts/evidence.js";
import { StateIcon } from "../parts/states.js";

const AWAITED = {
  signal: (name) => html`for the signal <code>${name}</code>`,
  callback: (name) => html`for <code>${name}</code> to call back`,
  call: (name) => html`for the outcome of an earlier call of <code>${name}</code>`,
  worker: () => "for a worker that has what it needs",
  result: (name) => html`for <code>${name}</code> to finish, and does not look again`,
  model: (name) => html`for the model <code>${name}</code>`,
  revision: () => "for the plan to be revised",
  goal: (name) => html`for <a class="mono" href=${link(["goals", name])}>${name}</a> to end`,
  turn: (name) => html`for its turn with the concurrency key <code>${name}</code>`,
};

export const Waits = ({ goal, tasks }) =>
  goal.waits.length > 0 && html`<${Card} title="Waits">
    <${List} items=${goal.waits} step=${5}>${({ kind, name, task, until, reason }) => html`<div class="line" key=${task}>
      <${StateIcon} state="delayed" />
      <span class="grow">
        ${task ? html`<${TaskLink} id=${task} />` : "The goal"} waits ${AWAITED[kind]?.(visible(name ?? ""))}${until && ` until ${localTime(until)}`}${reason && `: ${visible(reason)}`}
      </span>
      ${kind === "signal" && may("submit") && html`<${SignalButton} key=${name} goal=${goal} name=${name} schema=${tasks.get(task)?.spec.output_schema} />`}
    </div>`}<//>
    ${goal.held_up_by && html`<p class="muted">It is held up by <a class="mono" href=${link(["goals", goal.held_up_by])}>${goal.held_up_by}</a>, which waits for a person.</p>`}
  <//>`;

function SignalButton({ goal, name, schema }) {
  const draft = useDraft(`signal ${goal.id} ${name}`);
  async function signal({ payload }) {
    await postOnce(path("goals", goal.id, "signals", name), { payload: parseJsonField("The payload", payload.trim() || "null") });
    draft.forget();
  }
  return html`<${ConfirmButton} label="Send the signal" title=${`Send the signal ${name}`} confirm="Send" onConfirm=${signal}>
    <${Field} label="Payload, as JSON" hint="The oldest wait for this signal takes it."><${Code} rows="4" ...${draft.field("payload")} /><//>
    <${Part} title="It must fit this schema" when=${schema}><${Value} value=${schema} /><//>
  <//>`;
}
