// Running a goal again on changed files or inputs. It starts from those that the goal had.
import { useState } from "preact/hooks";
import { getAll, parseJsonField, path, post, postOnce } from "../lib/api.js";
import { useDraft } from "../lib/drafts.js";
import { upload } from "../lib/files.js";
import { asText } from "../lib/format.js";
import { useAction, useData } from "../lib/hooks.js";
import { go, link } from "../lib/router.js";
import { html } from "../lib/view.js";
import { Code, Field } from "../parts/blocks.js";
import { ConfirmButton } from "../parts/dialog.js";
import { FilePicker } from "../parts/file_picker.js";
import { ErrorNotice, Loaded } from "../parts/notices.js";
import { Outlooks } from "./comparison.js";

export function RefreshButton({ goal, submission: { inputs } }) {
  const [choice, setChoice] = useState(null);
  const draft = useDraft(`refresh ${goal.id}`);
  const address = path("goals", goal.id, "refresh");

  async function options() {
    const typed = parseJsonField("The inputs", draft.values.inputs ?? "{}");
    const changed = Object.entries(typed).filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(inputs[name]));
    return { files: choice && (await upload(choice.files, choice.earlier)), inputs: Object.fromEntries(changed) };
  }

  async function start() {
    go(link(["goals", (await postOnce(address, await options())).id]));
    draft.discard();
  }

  return html`<${ConfirmButton} label="Refresh" icon="file" title="Refresh this goal" confirm="Start the refresh" onConfirm=${start}>
    <p>A new goal runs only the tasks whose inputs changed. It starts with the files of this one.</p>
    <${Files} goal=${goal} choice=${choice} onChange=${setChoice} />
    ${Object.keys(inputs).length > 0 && html`<${Field} label="Inputs, as JSON"><${Code} rows="4" ...${draft.field("inputs", asText(inputs))} /><//>`}
    <${Forecast} of=${[choice, draft.values]} ask=${async () => post(address, { ...(await options()), dry_run: true })} />
  <//>`;
}

function Files({ goal, choice, onChange }) {
  const load = async () => new Map((await getAll(path("goals", goal.id, "inputs"), { limit: 5000 })).map(({ path, hash, size, executable }) => [path, { hash, size, executable }]));
  const loaded = useData(async () => choice?.earlier ?? load(), [], { isConstant: true });
  return html`<${Loaded} from=${loaded}>${(earlier) =>
    html`<${FilePicker} files=${choice?.files ?? earlier} earlier=${earlier} onChange=${(files) => onChange({ files, earlier })} />`}<//>`;
}

/** It holds only for what it was asked `of`. */
function Forecast({ of, ask }) {
  const [known, setKnown] = useState(null);
  const action = useAction();
  if (known?.of.every((each, index) => each === of[index])) return html`<${Outlooks} tasks=${known.tasks} />`;
  const look = () => action.run(async () => setKnown({ of, ...(await ask()) }));
  return html`<div><button type="button" disabled=${action.isBusy} onClick=${look}>Show what would run</button></div><${ErrorNotice} error=${action.error} />`;
}
