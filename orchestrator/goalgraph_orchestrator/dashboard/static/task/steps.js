// A task's journal: every model call and tool call, round by round.
import { compact, dollars, duration, oneLine } from "../lib/format.js";
import { classes, html } from "../lib/view.js";
import { Chips, Disclosure, Facts, List, Value } from "../parts/blocks.js";
import { Icon } from "../parts/icons.js";

export function Steps({ steps }) {
  const rounds = [...Map.groupBy(steps, (step) => step.round)];
  return rounds.map(([round, items]) => html`<div key=${round}>
    ${rounds.length > 1 && html`<h4>Round ${round}</h4>`}
    <${List} items=${items} step=${50}>${(step) => html`<${Step} step=${step} />`}<//>
  </div>`);
}

// A model's calls keep their arguments as the model wrote them, which need not be JSON.
function argumentsOf({ args }) {
  try {
    return typeof args === "string" ? JSON.parse(args) : args;
  } catch {
    return args;
  }
}

function Step({ step }) {
  const isModel = step.kind === "model";
  const calls = isModel ? step.result.calls : [];
  const gist = calls.length ? `→ ${calls.map((call) => call.tool).join(", ")}` : oneLine((isModel ? step.result.text : step.args) ?? "");
  const trouble = step.refused ? "refused" : step.error && "error";
  const summary = html`<span class=${classes("state-icon", isModel ? "tone-accent" : "tone-quiet")}><${Icon} name=${step.kind} /></span>
    <strong>${isModel ? "Model" : oneLine(step.name, 40)}</strong>
    ${trouble && html`<span class="state tone-bad">${trouble}</span>`}
    <span class="muted clip grow">${gist}</span>
    <span class="figure">${duration(step.seconds)}</span>`;
  const block = (title, value) => value != null && value !== "" && html`<h4>${title}</h4><${Value} value=${value} />`;
  return html`<${Disclosure} summary=${summary}>
    <${Facts} facts=${{
      Model: isModel && step.name,
      Spent: isModel && `${compact(step.usage.tokens)} tokens, ${dollars(step.usage.cost_usd)}`,
      Read: step.reads.length > 0 && html`<${Chips} names=${step.reads.map((read) => read.source)} />`,
      Wrote: step.writes.length > 0 && html`<${Chips} names=${step.writes} />`,
    }} />
    ${block("Arguments", step.args)}
    ${block(isModel ? "Said" : "Result", isModel ? step.result.text : step.result)}
    ${calls.map((call) => block(`Called ${oneLine(call.tool, 40)}`, argumentsOf(call)))}
    ${block(step.refused ? "Why it was refused" : "Error", step.error)}
  <//>`;
}
