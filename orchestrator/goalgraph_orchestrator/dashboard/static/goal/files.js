// The files that a goal produced: to download, and as a diff against its inputs.
import { path, send } from "../lib/api.js";
import { download } from "../lib/files.js";
import { bytes, visible } from "../lib/format.js";
import { useAction, useData } from "../lib/hooks.js";
import { html } from "../lib/view.js";
import { Card, List } from "../parts/blocks.js";
import { Icon } from "../parts/icons.js";
import { Empty, ErrorNotice, Loaded } from "../parts/notices.js";
import { Change, DiffLines, readableLines } from "./diff.js";

const MAX_SHOWN_BYTES = 5_000_000;

function DownloadButton({ address, name, label, text }) {
  const action = useAction();
  return html`<${ErrorNotice} error=${action.error} />
    <button aria-label=${label} disabled=${action.isBusy} onClick=${() => action.run(() => download(address, name))}>
      <${Icon} name="download" />${text}
    </button>`;
}

export const FileList = ({ goal }) =>
  html`<${List} items=${goal.files}>${(file) => html`<div class="line">
    <${Change} change=${file.change} /><span class="mono grow">${visible(file.path)}</span>
    ${file.change !== "deleted" &&
    html`<span class="figure">${bytes(file.size)}</span>
      <${DownloadButton} address=${path("goals", goal.id, "files", ...file.path.split("/"))} name=${file.path.split("/").at(-1)} label=${`Download ${file.path}`} />`}
  </div>`}<//>`;

export function Files({ goal }) {
  const record = html`<${DownloadButton} address=${path("goals", goal.id, "export")} name=${`${goal.id}.zip`} text="The whole record" />`;
  return html`<${Card} title="Files" actions=${record}>
      ${goal.files.length
        ? html`<${FileList} goal=${goal} />`
        : html`<${Empty} icon="file" title="No files">What a goal adds, changes or deletes is listed here once it has succeeded.<//>`}
    <//>
    ${goal.files.length > 0 && html`<${Diff} goal=${goal} />`}`;
}

function Diff({ goal }) {
  const address = path("goals", goal.id, "diff");
  const isLarge = goal.files.reduce((sum, file) => sum + file.size, 0) > MAX_SHOWN_BYTES;
  const diff = useData(async () => !isLarge && readableLines(await (await send("GET", address)).text()), [address], { version: goal.ended_at });
  return html`<${Card} title="Diff" actions=${html`<${DownloadButton} address=${address} name=${`${goal.id}.patch`} text="Patch" />`}>
    <${Loaded} from=${diff}>${(lines) =>
      lines ? html`<${DiffLines} lines=${lines} />` : html`<p class="muted">The files are too large to show here. Download the patch.</p>`}<//>
  <//>`;
}
