// Everything that approving a request would let run.
import { useState } from "preact/hooks";
import { count, precise, visible, words } from "../lib/format.js";
import { html } from "../lib/view.js";
import { Chips, Facts, List, Part } from "../parts/blocks.js";
import { Failure } from "../parts/evidence.js";
import { Notice } from "../parts/notices.js";
import { Arguments, Fields, PlanTable } from "../parts/plan.js";

const MAX_AT_FIRST_CHARS = 8000;

const limitOf = ([name, limit]) => ({ cost_usd: `$${precise(limit)}`, depth: `a depth of ${limit}` })[name] ?? `${precise(limit)} ${words(name)}`;
export const limitsOf = (limits) => Object.entries(limits).map(limitOf).join(", ");

/** A task whose real values are too large for its request has them beside it, as `args`. */
const taskOf = (detail) => detail.task && { ...detail.task, ...detail.args };

export function callOf(detail) {
  const { tool, args = {} } = taskOf(detail) ?? detail;
  return tool && { tool, args };
}

/** A long subject is abridged until the person asks for all of it. */
export function useReading({ detail: { args, task, plan, inputs } }) {
  const [chars] = useState(() => JSON.stringify([args, task, plan, inputs]).length);
  const [isWhole, setWhole] = useState(chars <= MAX_AT_FIRST_CHARS);
  return { chars, isWhole, showAll: () => setWhole(true) };
}

export function Subject({ request: { detail, goal, task: asker }, reading: { chars, isWhole, showAll } }) {
  const [call, task] = [callOf(detail), taskOf(detail)];
  const hasUndo = detail.has_undo || asker?.startsWith("@undo");
  const calls = detail.irreversible?.map(({ task, tool }) => `${tool} in ${task}`) ?? [];
  return html`
    ${call && html`<div class="value call"><strong>${visible(call.tool)}</strong><${Arguments} args=${call.args} defaults=${detail.defaults} origins=${detail.origins} isWhole=${isWhole} /></div>`}
    ${task && call && html`<${Fields} fields=${{ checks: task.checks, writes: task.writes }} isWhole=${isWhole} />`}
    ${task && !call && html`<${PlanTable} plan=${{ tasks: [task] }} isWhole=${isWhole} />`}
    ${detail.plan && html`<${PlanTable} plan=${detail.plan} defaults=${detail.task_defaults} isWhole=${isWhole} />`}
    <${Part} title="Inputs" when=${Object.keys(detail.inputs ?? {}).length}><${Arguments} args=${detail.inputs} isWhole=${isWhole} /><//>
    ${!isWhole && html`<button class="more" onClick=${showAll}>Show all ${count(chars)} characters</button>`}
    <${Facts} facts=${{
      "First outside text": detail.exposure && visible(detail.exposure),
      Why: detail.reason && visible(detail.reason),
      "Asks for": detail.needs?.length > 0 && html`<${Chips} names=${detail.needs} />`,
      Budget: detail.plan && detail.budget && limitsOf(detail.budget),
    }} />
    <${Part} title="Earlier calls" when=${detail.earlier?.length > 0}>
      <${List} items=${detail.earlier} step=${5}>${(earlier) => html`<p class="mono lines">${visible(earlier)}</p>`}<//>
    <//>
    ${detail.effect === "irreversible" && !hasUndo && html`<${Notice} title="This call cannot be undone" />`}
    ${calls.length > 0 && html`<${Notice} title="May make calls that cannot be undone"><p>${visible(calls.join(", "))}</p><//>`}
    ${detail.failures?.map((failure) => html`<${Failure} failure=${failure} goal=${goal} />`)}`;
}
