// When each task waited in its queue and when it ran, with the critical path marked.
import { useMemo, useState } from "preact/hooks";
import { count, duration, elapsed, percent } from "../lib/format.js";
import { useNow } from "../lib/hooks.js";
import { linkHere } from "../lib/router.js";
import { classes, html } from "../lib/view.js";
import { useFirst } from "../parts/blocks.js";
import { Icon } from "../parts/icons.js";
import { Empty } from "../parts/notices.js";
import { StateIcon, toneOf, wordOf } from "../parts/states.js";
import { hasEnded } from "./live.js";
import { beginOf, criticalPath, shortName } from "./tree.js";

const OPEN_UP_TO = 12;
const TICK_SECONDS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600];
const MAX_TICKS = 6;

function ticksFor(seconds) {
  const step = TICK_SECONDS.find((each) => seconds / each <= MAX_TICKS) ?? Math.ceil(seconds / MAX_TICKS / 86_400) * 86_400;
  return Array.from({ length: Math.ceil((seconds * 0.93) / step) }, (_, index) => index * step);
}

export function Timeline({ goal, tree, selected }) {
  const now = useNow(!hasEnded(goal), 500);
  const [toggled, setToggled] = useState(new Map());
  const [onlyCritical, setOnlyCritical] = useState(false);
  const critical = useMemo(() => criticalPath(tree), [tree]);
  const all = useMemo(() => {
    const rowsUnder = (parent, depth) =>
      tree.childrenOf(parent)
        .filter((task) => !onlyCritical || critical.has(task.id))
        .map((task) => ({ task, depth, begin: beginOf(task), size: tree.childrenOf(task.id).length }))
        .sort((a, b) => a.begin - b.begin || 0)
        .flatMap((row) => {
          const isOpen = toggled.get(row.task.id) ?? (onlyCritical || row.size <= OPEN_UP_TO);
          return [{ ...row, isOpen }, ...(isOpen ? rowsUnder(row.task.id, depth + 1) : [])];
        });
    return rowsUnder(null, 0);
  }, [tree, toggled, onlyCritical]);
  const [rows, more] = useFirst(all);
  if (!tree.tasks.size) return html`<div class="card"><${Empty} icon="clock" title="No task has started yet" /></div>`;

  const start = Date.parse(goal.created_at);
  const end = Math.max(start + 1, goal.ended_at ? Date.parse(goal.ended_at) : now);
  const span = (from, to) => ({ left: percent((from - start) / (end - start)), width: percent((to - from) / (end - start)) });
  const ticks = ticksFor((end - start) / 1000).map((seconds) => ({ seconds, left: percent((seconds * 1000) / (end - start)) }));
  return html`<section class="card timeline" aria-label="Timeline">
    <header>
      <span class="legend grow">
        <span><i class="span wait" />In the queue</span>
        <span><i class="span tone-good" />Started to ended</span>
        <span><b class="critical-mark">◆</b>Critical path</span>
      </span>
      <label class="line"><input type="checkbox" checked=${onlyCritical} onChange=${() => setOnlyCritical(!onlyCritical)} />Critical path only</label>
    </header>
    <div class="lane axis" aria-hidden="true">
      <span>Task</span>
      <span class="track">${ticks.map(({ seconds, left }) => html`<span style=${{ left }}>${seconds ? duration(seconds) : "0"}</span>`)}</span>
      <span class="number">Queued</span><span class="number">Took</span>
    </div>
    ${rows.map(({ task, depth, size, isOpen, begin }) => {
      const stopped = task.ended_at ? Date.parse(task.ended_at) : end;
      const started = task.started_at ? Date.parse(task.started_at) : stopped;
      const isCritical = critical.has(task.id);
      return html`<div key=${task.id} class=${classes("lane", isCritical && "is-critical", task.id === selected && "is-selected")}>
        <span class="line" style=${{ paddingLeft: `${depth * 16}px` }}>
          <${StateIcon} state=${task.state} />
          <a class="clip" href=${linkHere({ task: task.id })} aria-label=${`${task.id}, ${wordOf(task.state)}${isCritical ? ", on the critical path" : ""}`}>${shortName(task)}</a>
          ${isCritical && html`<b class="critical-mark" aria-hidden="true">◆</b>`}
          ${size > 0 &&
          html`<button class="plain fold" aria-expanded=${isOpen} aria-label=${`Tasks of ${task.id}`} onClick=${() => setToggled(new Map(toggled).set(task.id, !isOpen))}>
            ${count(size)}<${Icon} name="chevron" />
          </button>`}
        </span>
        <span class="track">
          ${ticks.map(({ left }) => html`<i class="tick" style=${{ left }} />`)}
          ${begin < started && html`<i class="span wait" style=${span(begin, started)} />`}
          ${task.started_at && html`<i class=${`span ${toneOf(task.state)}`} style=${span(started, stopped)} />`}
        </span>
        <span class="number muted">${begin < started && duration((started - begin) / 1000)}</span>
        <span class="number">${elapsed(task, end)}</span>
      </div>`;
    })}
    ${more}
  </section>`;
}
