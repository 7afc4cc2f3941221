// Talking to a goal: the goals that it follows and that follow it, a follow-up once it has ended, and steering until then.
import { get, path, postOnce } from "../lib/api.js";
import { useDraft } from "../lib/drafts.js";
import { oneLine } from "../lib/format.js";
import { useAction, useData } from "../lib/hooks.js";
import { go, link } from "../lib/router.js";
import { may } from "../lib/store.js";
import { html } from "../lib/view.js";
import { Card, Field, List, Moment, submitOnControlEnter, submitting } from "../parts/blocks.js";
import { ErrorNotice } from "../parts/notices.js";
import { StateIcon } from "../parts/states.js";
import { hasEnded } from "./live.js";

const MAX_EACH_WAY = 10;

/** Oldest first. An earlier goal may have been pruned, and the thread then starts after it. */
async function threadOf(goal) {
  const [earlier, later] = [[], []];
  for (let id = goal.follows; id && earlier.length < MAX_EACH_WAY; id = earlier[0].follows) {
    const found = await get(path("goals", id)).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
    if (!found) break;
    earlier.unshift(found);
  }
  for (let id = goal.id, next = 0; id && later.length < MAX_EACH_WAY; id = later[next++]?.id) {
    later.push(...(await get(path("goals"), { follows: id, limit: MAX_EACH_WAY })).items.reverse());
  }
  return [...earlier, goal, ...later];
}

export function Thread({ goal }) {
  const { data: thread = [] } = useData(() => threadOf(goal), [goal.id], { version: goal.state });
  return thread.length > 1 && html`<${Card} title="Thread">
    <${List} items=${thread} step=${Infinity}>${({ id, state, title, result, created_at }) => html`
      <div class="line">
        <${StateIcon} state=${state} />
        <span class="grow">${id === goal.id ? html`<strong>${oneLine(title)}</strong>` : html`<a href=${link(["goals", id])}>${oneLine(title)}</a>`}</span>
        <span class="figure"><${Moment} at=${created_at} /></span>
      </div>
      ${id !== goal.id && result != null && html`<p class="indented muted">${oneLine(result, 400)}</p>`}`}
    <//>
  <//>`;
}

const FOLLOW_UP = {
  label: "Ask a follow-up",
  hint: "A new goal starts from this one's words, result, sources and files.",
  action: "Follow up",
  send: async (goal, text) => go(link(["goals", (await postOnce(path("goals"), { goal: text, follows: goal.id })).id])),
};
const DIRECTION = {
  label: "Steer the goal",
  hint: "The planner revises the plan and keeps finished work. Until it has, no call with an effect starts.",
  action: "Steer",
  send: (goal, text) => postOnce(path("goals", goal.id, "steer"), { text }),
};

/** One draft serves both, so words that came too late to steer can become a follow-up. */
export function MessageBox({ goal, submission }) {
  const [draft, action] = [useDraft(`message ${goal.id}`), useAction()];
  const kind = hasEnded(goal) ? FOLLOW_UP : submission.replan && DIRECTION;
  if (!kind || !may("submit")) return null;
  const send = ({ text }) => action.run(() => kind.send(goal, text).then(draft.forget));
  return html`<form class="card card-body stack tight" onKeyDown=${submitOnControlEnter} onSubmit=${submitting(send)}>
    <${Field} label=${kind.label}><textarea rows="2" required ...${draft.field("text")} /><//>
    <${ErrorNotice} error=${action.error} />
    <div class="line"><small class="muted grow">${kind.hint}</small><button key=${kind.action} aria-disabled=${action.isBusy}>${kind.action}</button></div>
  </form>`;
}
