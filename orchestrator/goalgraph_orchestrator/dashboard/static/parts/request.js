// One request to a person, with the replies that fit its kind.
import { useState } from "preact/hooks";
import { parseJson, path, post } from "../lib/api.js";
import { asText, count, visible, words } from "../lib/format.js";
import { useAction } from "../lib/hooks.js";
import { link } from "../lib/router.js";
import { may } from "../lib/store.js";
import { classes, html } from "../lib/view.js";
import { Chips, Facts, Field, Moment, submitting, Value } from "./blocks.js";
import { Failure, TaskLink } from "./evidence.js";
import { ErrorNotice, Notice } from "./notices.js";
import { PlanTable } from "./plan.js";
import { State } from "./states.js";

const KINDS = {
  tool_call: { title: "Tool call", approve: "Approve" },
  task: { title: "Task", approve: "Approve" },
  plan: { title: "Plan", approve: "Approve" },
  budget: { title: "Budget", approve: "Top up" },
  question: { title: "Question", answer: "Answer", asks: "Your answer" },
  effect: { title: "Unknown outcome", approve: "It did not happen: call again", answer: "It happened", asks: "If it happened, its result" },
  failure: { title: "Failure", approve: "Try again", answer: "Advise the planner", asks: "Advice for the planner" },
};

export function parseJsonField(name, text) {
  try {
    return parseJson(text);
  } catch (error) {
    throw new Error(`${name} is not valid JSON: ${error.message}`);
  }
}

export function Request({ request, goalTitle }) {
  const kind = KINDS[request.kind] ?? { title: words(request.kind), approve: "Approve" };
  const isOpen = request.state === "open";
  return html`<article class=${classes("card request", isOpen && "is-open")} aria-label=${`${kind.title} request`}>
    <header>
      <${State} state=${request.state} /><h2>${kind.title}</h2>
      ${request.task && html`<${TaskLink} id=${request.task} goal=${request.goal} />`}
      <span class="grow clip">${goalTitle && html`<a class="muted" href=${link(["goals", request.goal])}>${goalTitle}</a>`}</span>
      <span class="muted"><${Moment} at=${request.created_at} /></span>
    </header>
    <div class="card-body stack">
      <p class="lines">${visible(request.message)}</p>
      <${Detail} request=${request} />
      ${isOpen && may("approve") && html`<${Reply} request=${request} kind=${kind} />`}
      ${isOpen && !may("approve") && html`<p class="muted">Deciding needs a key with the scope “approve”.</p>`}
      <${Facts} facts=${{
        Expires: isOpen && request.expires_at && new Date(request.expires_at).toLocaleString(),
        "Decided by": request.by ? `${request.by} (key ${request.decided_by})` : request.decided_by,
        Answer: request.detail.answer && visible(asText(request.detail.answer)),
        Note: request.note && visible(request.note),
      }} />
    </div>
  </article>`;
}

function Detail({ request: { detail, goal } }) {
  const calls = detail.irreversible?.map(({ task, tool }) => `${tool} in ${task}`) ?? [];
  return html`
    ${detail.tool && html`<${Value} value=${`${detail.tool}(${JSON.stringify(detail.args ?? {}, null, 2)})`} />`}
    ${detail.task && html`<${PlanTable} plan=${{ tasks: [detail.task] }} />`}
    ${detail.plan && html`<${PlanTable} plan=${detail.plan} />`}
    <${Facts} facts=${{ Why: detail.reason && visible(detail.reason), "Asks for": detail.needs?.length > 0 && html`<${Chips} names=${detail.needs} />` }} />
    ${calls.length > 0 && html`<${Notice} title="May make calls that cannot be undone"><p>${calls.join(", ")}</p><//>`}
    ${detail.failures?.map((failure) => html`<${Failure} failure=${failure} goal=${goal} />`)}`;
}

function Reply({ request: { id, kind: name, detail }, kind }) {
  const action = useAction();
  const [isEditing, setEditing] = useState(false);

  function decide({ verdict, note, text, plan, limit }) {
    const decision = { note: note || null };
    if (verdict === "answer") decision.text = text;
    if (verdict === "approve" && plan !== undefined) decision.plan = parseJsonField("The plan", plan);
    if (verdict === "approve" && limit) decision.budget = { [detail.limit]: Number(limit) };
    return post(path("requests", id, verdict), decision);
  }

  // Enter in a one-line field would press the first button, which approves.
  const ignoreEnter = (event) => event.key === "Enter" && event.target.matches("input") && event.preventDefault();
  const button = (verdict, label, look) =>
    label && html`<button class=${look} name="verdict" value=${verdict} disabled=${action.isBusy}>${label}</button>`;
  return html`<form class="stack" novalidate onKeyDown=${ignoreEnter} onSubmit=${submitting((fields) => action.run(() => decide(fields)))}>
    ${kind.asks && html`<${Field} label=${kind.asks}><textarea name="text" rows="2" /><//>`}
    ${isEditing &&
    html`<${Field} label="The plan, as JSON"><textarea class="mono" name="plan" rows="16" spellcheck=${false} defaultValue=${asText(detail.plan)} /><//>`}
    ${name === "budget" &&
    html`<${Field} label=${`New limit of ${words(detail.limit)}`} hint=${`Now ${count(detail.budget)}. Leave it empty to double the limit.`}>
      <input class="short" name="limit" type="number" step="any" placeholder=${Math.max(2 * detail.budget, detail.needed)} />
    <//>`}
    <${ErrorNotice} error=${action.error} />
    <div class="buttons">
      ${button("approve", isEditing ? "Run the edited plan" : kind.approve, "primary")}
      ${button("answer", kind.answer, kind.approve ? "" : "primary")}
      ${name === "plan" && html`<button type="button" onClick=${() => setEditing(!isEditing)}>${isEditing ? "Discard edits" : "Edit the plan"}</button>`}
      ${button("reject", "Reject", "danger")}
      <input class="grow" name="note" aria-label="Note" placeholder="Note (optional)" autocomplete="off" />
    </div>
  </form>`;
}
