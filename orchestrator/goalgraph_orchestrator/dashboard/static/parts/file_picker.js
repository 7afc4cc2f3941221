// Choosing the files of a goal: one by one, as a folder, or by dropping them.
import { useState } from "preact/hooks";
import { Change } from "../goal/diff.js";
import { dropped, picked } from "../lib/files.js";
import { bytes, plural, visible } from "../lib/format.js";
import { useAction } from "../lib/hooks.js";
import { classes, html } from "../lib/view.js";
import { Chips, Facts, List } from "./blocks.js";
import { Icon } from "./icons.js";
import { ErrorNotice, Notice } from "./notices.js";

const FIRST_ROWS = 8;

/** `files` are by path. For a refresh they start as the `earlier` ones, and each difference from those is shown. */
export function FilePicker({ files, earlier, onChange }) {
  const [news, setNews] = useState({});
  const action = useAction();
  const put = (pairs) => onChange(new Map([...files, ...pairs]));
  const remove = (names) => onChange(new Map([...files].filter(([name]) => !names.has(name))));
  const changeOf = (name) => earlier && (!files.has(name) ? "removed" : !earlier.has(name) ? "added" : files.get(name) !== earlier.get(name) && "replaced");

  const add = (choice) => action.run(async () => {
    const { chosen, skipped, isFolder } = await choice;
    const [next, clashes] = [new Map(files), []];
    for (const [name, file] of chosen) {
      if (next.get(name) instanceof File) clashes.push([name, file]);
      else next.set(name, file);
    }
    onChange(next);
    const absent = isFolder && earlier ? [...earlier.keys()].filter((name) => next.get(name) === earlier.get(name)) : [];
    setNews({ skipped: Object.groupBy(Object.keys(skipped), (name) => `Skipped: ${skipped[name]}`), clashes, absent });
  });
  const choosing = (take) => ({ target }) => {
    take([...target.files]);
    target.value = "";
  };
  function drop(event) {
    event.preventDefault();
    add(dropped(event.dataTransfer));
  }
  function question(name, title, names, yes, act) {
    const answer = (label, work) => html`<button type="button" onClick=${() => (work?.(), setNews({ ...news, [name]: [] }))}>${label}</button>`;
    return names?.length > 0 && html`<${Notice} title=${title}><div class="stack tight">
      <${Chips} names=${names} /><div class="buttons">${answer(yes, act)}${answer("Keep as listed")}</div>
    </div><//>`;
  }

  function row(name) {
    const change = changeOf(name);
    return html`<div class="line">
      ${change ? html`<${Change} change=${change} />` : html`<${Icon} name="file" />`}
      <span class=${classes("mono grow", change === "removed" && "muted")}>${visible(name)}</span>
      ${files.has(name) && html`<span class="figure">${bytes(files.get(name).size)}</span>`}
      ${earlier?.has(name) && (change
        ? html`<button type="button" class="plain" aria-label=${`Restore ${name}`} onClick=${() => put([[name, earlier.get(name)]])}>Restore</button>`
        : html`<label class="button plain"><input class="unseen" type="file" aria-label=${`Replace ${name}`} onChange=${choosing(([file]) => file && put([[name, file]]))} />Replace</label>`)}
      ${files.has(name) && html`<button type="button" class="plain" aria-label=${`Remove ${name}`} onClick=${() => remove(new Set([name]))}><${Icon} name="close" /></button>`}
    </div>`;
  }

  const names = [...new Set([...(earlier?.keys() ?? []), ...files.keys()])];
  const removed = names.filter((name) => !files.has(name));
  const size = [...files.values()].reduce((sum, file) => sum + file.size, 0);
  const adding = { class: "unseen", type: "file", onChange: choosing((list) => add(picked(list))) };
  return html`<div class="file-picker" onDragOver=${(event) => event.preventDefault()} onDrop=${drop}>
    <div class="buttons">
      <label class="button"><input multiple ...${adding} ref=${(input) => void input?.setCustomValidity(action.isBusy ? "Wait until the folder has been read." : "")} />Add files</label>
      <label class="button"><input webkitdirectory ...${adding} />Add a folder</label>
      <span class="muted" role="status">${action.isBusy ? "Reading…" : files.size ? `${plural(files.size, "file")}, ${bytes(size)}` : "or drop them here"}</span>
    </div>
    <${ErrorNotice} error=${action.error} />
    ${question("clashes", "Not added: the list has a file of the same name", news.clashes?.map(([name]) => name), "Replace with the new", () => put(news.clashes))}
    ${question("absent", "Kept from the earlier goal, though not in this folder", news.absent, "Remove them", () => remove(new Set(news.absent)))}
    <${List} items=${names} step=${FIRST_ROWS}>${row}<//>
    <${Facts} facts=${Object.fromEntries(Object.entries(news.skipped ?? {}).map(([why, paths]) => [why, html`<${Chips} names=${paths} />`]))} />
    ${removed.length > 0 && html`<${Notice} title=${`The new goal will not have ${plural(removed.length, "earlier file")}`}><${Chips} names=${removed} /><//>`}
  </div>`;
}
