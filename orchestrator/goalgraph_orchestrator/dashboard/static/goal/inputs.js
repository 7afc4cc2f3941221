// What a goal was given: its words, inputs, options and files.
import { getAll, path } from "../lib/api.js";
import { useData } from "../lib/hooks.js";
import { html } from "../lib/view.js";
import { Card, Part, Value } from "../parts/blocks.js";
import { Loaded } from "../parts/notices.js";
import { Arguments } from "../parts/plan.js";
import { FileList } from "./files.js";

export function Inputs({ goal, submission: { goal: text, inputs, ...options } }) {
  const files = useData(() => getAll(path("goals", goal.id, "inputs"), { limit: 5000 }), [goal.id], { isConstant: true });
  return html`<${Card} title="What the goal was given">
    <${Part} title="In words" when=${text}><${Value} value=${text} /><//>
    <${Part} title="Inputs" when=${Object.keys(inputs).length}><${Value} value=${inputs} /><//>
    <${Part} title="Input files">
      <${Loaded} from=${files}>${(all) => (all.length ? html`<${FileList} goal=${goal} files=${all} under="inputs" />` : html`<p class="muted">None</p>`)}<//>
    <//>
    <${Part} title="Options"><${Arguments} args=${options} /><//>
  <//>`;
}
