// What stands in for content: errors, empty lists and the wait for data.
import { sentence, visible } from "../lib/format.js";
import { isOffline } from "../lib/store.js";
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

/** An error over the page, which moves nothing on it. */
export const Toast = ({ error }) => error && html`<div class="toast"><${ErrorNotice} error=${error} /></div>`;

/** Draws the result of `useData`. What has loaded stays on show when a later load fails, with what was typed into it. */
export function Loaded({ from: { data, error }, children }) {
  if (data === undefined) return error ? html`<${ErrorNotice} error=${error} />` : html`<div class="empty loading" role="status"><${Icon} name="spinner" />Loading</div>`;
  return html`${children(data)}<${Toast} error=${error && !isOffline.get() && new Error(`This may be out of date: ${error.message}`)} />`;
}
