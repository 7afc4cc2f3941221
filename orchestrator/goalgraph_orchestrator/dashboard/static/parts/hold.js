// The notice that stands over every page while the hold after a restore lasts.
import { get, path, post } from "../lib/api.js";
import { localTime } from "../lib/format.js";
import { useData } from "../lib/hooks.js";
import { may } from "../lib/store.js";
import { html } from "../lib/view.js";
import { ConfirmButton } from "./dialog.js";
import { Notice } from "./notices.js";

export function Hold({ who }) {
  const { data: hold } = useData(() => get(path("hold")), [], { everyMs: 15_000 });
  if (!hold?.is_active) return null;
  const isOperator = may("admin") && who.tenant === "default";
  return html`<div class="hold"><${Notice} title="The service was restored from a backup">
    <p>Since ${localTime(hold.restored_at)}, every irreversible call waits for a person. The restore paused the <a href="#/schedules">schedules</a>.</p>
    ${isOperator &&
    html`<${ConfirmButton} label="End the hold" title="End the hold?" confirm="End it" onConfirm=${() => post(path("hold", "end"))}>
      <p>Goals that are submitted from now on run as usual, also those that a client sends a second time. Earlier goals go on asking, and schedules stay paused until you resume them.</p>
    <//>`}
  <//></div>`;
}
