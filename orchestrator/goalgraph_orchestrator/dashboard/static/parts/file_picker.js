// Choosing the files of a goal: one by one, as a folder, or by dropping them.
import { chosenFiles } from "../lib/files.js";
import { bytes, plural, visible } from "../lib/format.js";
import { html } from "../lib/view.js";
import { List } from "./blocks.js";
import { Icon } from "./icons.js";

export function FilePicker({ files, onChange }) {
  const add = (list) => onChange(new Map([...files, ...chosenFiles(list)]));
  const remove = (name) => onChange(new Map([...files].filter(([each]) => each !== name)));
  function choose({ target }) {
    add(target.files);
    target.value = "";
  }
  function drop(event) {
    event.preventDefault();
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    add(items.filter((item) => !item.webkitGetAsEntry()?.isDirectory).map((item) => item.getAsFile()));
  }
  const size = [...files.values()].reduce((sum, file) => sum + file.size, 0);
  return html`<div class="file-picker" onDragOver=${(event) => event.preventDefault()} onDrop=${drop}>
    <div class="buttons">
      <label class="button"><input class="unseen" type="file" multiple onChange=${choose} />Add files</label>
      <label class="button"><input class="unseen" type="file" webkitdirectory onChange=${choose} />Add a folder</label>
      <span class="muted">${files.size ? `${plural(files.size, "file")}, ${bytes(size)}` : "or drop files here"}</span>
    </div>
    ${files.size > 0 &&
    html`<${List} items=${[...files]} step=${8}>${([name, file]) => html`<div class="line">
      <${Icon} name="file" /><span class="mono grow">${visible(name)}</span><span class="figure">${bytes(file.size)}</span>
      <button type="button" class="plain" aria-label=${`Remove ${name}`} onClick=${() => remove(name)}><${Icon} name="close" /></button>
    </div>`}<//>`}
  </div>`;
}
