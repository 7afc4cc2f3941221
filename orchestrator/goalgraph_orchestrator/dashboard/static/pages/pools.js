// Each role's backlog, workers and slots.
import { useState } from "preact/hooks";
import { get, path, post } from "../lib/api.js";
import { count, duration, percent, plural } from "../lib/format.js";
import { useAction, useData, useTitle } from "../lib/hooks.js";
import { identity } from "../lib/store.js";
import { html } from "../lib/view.js";
import { Table } from "../parts/blocks.js";
import { Dialog } from "../parts/dialog.js";
import { Icon } from "../parts/icons.js";
import { OutwardLink } from "../parts/markdown.js";
import { ErrorNotice, Loaded } from "../parts/notices.js";

export function PoolsPage() {
  useTitle("Pools");
  const queues = useData(() => get(path("queues")), [], { everyMs: 2000 });
  const action = useAction();
  const [leaving, setLeaving] = useState(null);
  const resize = (pool, processes) => post(path("queues", pool.role, "scale"), { processes });
  function scale(pool, processes) {
    const mayShrink = processes === null || processes < pool.processes;
    if (processes === 0 || (mayShrink && pool.running > 0)) setLeaving({ pool, processes });
    else action.run(() => resize(pool, processes));
  }
  const flower = queues.data?.flower_url;
  return html`<div class="page">
    <div class="heading">
      <h1>Pools</h1>
      ${flower && html`<${OutwardLink} href=${flower}><span class="button">Open Flower<${Icon} name="outward" /></span><//>`}
    </div>
    <${ErrorNotice} error=${action.error} />
    <${Loaded} from=${queues}>${({ items }) => html`
      <div class="card">
        <${Table} label="Pools" class="pools folding" headings=${["Role", "State", ">Backlog", ">Longest wait", "Slots in use", ">Workers", "Processes"]}>
          ${items.map((pool) => html`<${Pool} key=${pool.role} pool=${pool} scale=${(processes) => scale(pool, processes)} />`)}
        <//>
      </div>
      ${!items.some((pool) => pool.scalable) &&
      html`<p class="muted">These pools do not run under <code>goalgraph up</code>. Scale them where they run, by starting or stopping <code>goalgraph worker</code>.</p>`}`}
    <//>
    ${leaving && html`<${Dialog} title=${`Scale ${leaving.pool.role} down?`} confirm="Scale down" onClose=${() => setLeaving(null)} onConfirm=${() => resize(leaving.pool, leaving.processes)}>
      ${leaving.pool.running > 0 && html`<p>
        The pool runs ${plural(leaving.pool.running, "task")}. An idle process stops first. A busy one waits up to ${duration(queues.data.drain_seconds)} for
        its calls to end, and then hands its tasks back. A call that takes longer is cut off.
      </p>`}
      ${leaving.processes === 0 && html`<p>With no process left, this role's tasks wait until you add one.</p>`}
    <//>`}
  </div>`;
}

function healthOf({ workers, ready, running, claimable, slots }) {
  if (!workers) return [ready ? "bad" : "quiet", ready ? "warning" : "barred", "no worker"];
  if (claimable && running >= slots) return ["warn", "clock", "full"];
  return running ? ["busy", "spinner", "working"] : ["good", "check", "idle"];
}

function Pool({ pool, scale }) {
  const [tone, icon, word] = healthOf(pool);
  const held = pool.ready - pool.claimable;
  return html`<tr>
    <td class="name"><strong>${pool.role}</strong></td>
    <td><span class=${`state tone-${tone}`}><${Icon} name=${icon} />${word}</span></td>
    <td class="number" data-label="Backlog">${count(pool.ready)}${held > 0 && html`<small class="muted"> (${count(held)} held by a limit)</small>`}</td>
    <td class="number" data-label="Longest wait">${pool.ready ? duration(pool.oldest_wait_seconds) : "–"}</td>
    <td data-label="Slots"><span class="progress">
      <span class="bar"><i class="tone-busy" style=${{ width: percent(pool.slots && pool.running / pool.slots) }} /></span>
      <span class="figure">${count(pool.running)}/${count(pool.slots)}</span>
    </span></td>
    <td class="number" data-label="Workers">${pool.workers}</td>
    <td data-label="Processes">${pool.scalable && identity.get().is_operator ? html`<${Stepper} pool=${pool} scale=${scale} />` : (pool.processes ?? "–")}</td>
  </tr>`;
}

const Stepper = ({ pool: { role, processes, autoscaled }, scale }) =>
  html`<span class="line stepper">
    <button aria-label=${`One process fewer for ${role}`} disabled=${processes === 0} onClick=${() => scale(processes - 1)}><${Icon} name="minus" /></button>
    <output aria-label=${`Processes of ${role}`}>${processes}</output>
    <button aria-label=${`One process more for ${role}`} onClick=${() => scale(processes + 1)}><${Icon} name="plus" /></button>
    ${autoscaled
      ? html`<span class="chip">automatic</span>`
      : html`<button class="plain" title="Return to the role's min_processes and max_processes" aria-label=${`Reset ${role}`} onClick=${() => scale(null)}>Reset</button>`}
  </span>`;
