// What stands in for content: errors, empty lists and the wait for data.
import { sentence, visible } from "../lib/format.js";
import { html } from "../lib/view.js";
import { Icon } from "./icons.js";

export const Notice = ({ tone = "warn", title, children }) =>
  html`<div class=${`notice tone-${tone}`} role=${tone === "bad" ? "alert" : "status"}>
    <${Icon} name="warning" />
    <div>${title && html`<strong>${title}</strong>`}${children}</div>
  </div>`;

export const ErrorNotice = ({ error }) =>
  error && html`<${Notice} tone="bad"><p class="lines">${visible(sentence(error.message))}</p><//>`;

export const Empty = ({ icon = "inbox", title, children }) =>
  html`<div class="empty"><${Icon} name=${icon} /><strong>${title}</strong><div>${children}</div></div>`;

/** Draws the result of `useData`. What has loaded stays on show through an outage. */
export function Loaded({ from: { data, error }, children }) {
  if (error && (data === undefined || !error.isOutage)) return html`<${ErrorNotice} error=${error} />`;
  if (data === undefined) return html`<div class="empty loading" role="status"><${Icon} name="spinner" />Loading</div>`;
  return children(data);
}
