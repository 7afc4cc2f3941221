// Each role's backlog, workers and slots.
import { get, path, post } from "../lib/api.js";
import { count, duration, percent } from "../lib/format.js";
import { useAction, useData, useTitle } from "../lib/hooks.js";
import { identity } from "../lib/store.js";
import { html } from "../lib/view.js";
import { Table } from "../parts/blocks.js";
import { Icon } from "../parts/icons.js";
import { OutwardLink } from "../parts/markdown.js";
import { ErrorNotice, Loaded } from "../parts/notices.js";

export function PoolsPage() {
  useTitle("Pools");
  const queues = useData(() => get(path("queues")), [], { everyMs: 2000 });
  const action = useAction();
  const scale = (role, processes) => action.isBusy || action.run(() => post(path("queues", role, "scale"), { processes }));
  const flower = queues.data?.flower_url;
  return html`<div class="page">
    <div class="heading">
      <h1>Pools</h1>
      ${flower && html`<${OutwardLink} href=${flower}><span class="button">Open Flower<${Icon} name="outward" /></span><//>`}
    </div>
    <${ErrorNotice} error=${action.error} />
    <${Loaded} from=${queues}>${({ items }) => html`
      <div class="card">
        <${Table} label="Pools" class="pools" headings=${["Role", "State", ">Backlog", ">Longest wait", "Slots in use", ">Workers", "Processes"]}>
          ${items.map((pool) => html`<${Pool} key=${pool.role} pool=${pool} scale=${(processes) => scale(pool.role, processes)} />`)}
        <//>
      </div>
      ${!items.some((pool) => pool.scalable) &&
      html`<p class="muted">These pools do not run under <code>goalgraph up</code>. Scale them where they run, by starting or stopping <code>goalgraph worker</code>.</p>`}`}
    <//>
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
    <td><strong>${pool.role}</strong></td>
    <td><span class=${`state tone-${tone}`}><${Icon} name=${icon} />${word}</span></td>
    <td class="number">${count(pool.ready)}${held > 0 && html`<small class="muted"> (${count(held)} held by a limit)</small>`}</td>
    <td class="number">${pool.ready ? duration(pool.oldest_wait_seconds) : "–"}</td>
    <td><span class="progress">
      <span class="bar"><i class="tone-busy" style=${{ width: percent(pool.slots && pool.running / pool.slots) }} /></span>
      <span class="figure">${count(pool.running)}/${count(pool.slots)}</span>
    </span></td>
    <td class="number">${pool.workers}</td>
    <td>${pool.scalable && identity.get().is_operator ? html`<${Stepper} pool=${pool} scale=${scale} />` : (pool.processes ?? "–")}</td>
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
