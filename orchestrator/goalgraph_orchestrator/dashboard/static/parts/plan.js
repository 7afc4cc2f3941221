// A plan as a person reads it before approving, or as a revision left it.
import { checksOf, visible } from "../lib/format.js";
import { html } from "../lib/view.js";
import { Facts, Table, useFirst } from "./blocks.js";

const listed = (names) => names && visible([names].flat().join(", ") || "none");

export function PlanTable({ plan }) {
  const [tasks, more] = useFirst(plan.tasks, 30);
  return html`<${Table} label="Plan" headings=${["Task", "Role", "Job"]}>
      ${tasks.map((spec) => html`<tr>
        <td class="mono">${spec.id}</td>
        <td>${spec.role}</td>
        <td class="wide">
          <span class="lines">${visible(spec.objective ?? `${spec.tool} ${JSON.stringify(spec.args ?? {})}`)}</span>
          <${Facts} facts=${{
            needs: listed(spec.needs),
            "for each": spec.for_each,
            when: spec.when,
            tools: listed(spec.tools),
            reads: listed(spec.reads),
            writes: listed(spec.writes),
            checks: spec.checks && listed(checksOf(spec)),
          }} />
        </td>
      </tr>`)}
    <//>${more}`;
}
