// Line icons on a grid of 16.
import { html } from "../lib/view.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5";
const PATHS = {
  check: `${RING}M5.3 8.2l1.9 1.9 3.5-3.9`,
  cross: `${RING}M5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4`,
  spinner: "M8 1.75A6.25 6.25 0 1 1 1.75 8",
  pause: `${RING}M6.4 5.8v4.4M9.6 5.8v4.4`,
  clock: `${RING}M8 4.8V8l2.2 1.4`,
  ring: RING,
  barred: `${RING}M3.7 3.7l8.6 8.6`,
  skip: `${RING}M5.3 8h5.4M8.6 5.8 10.8 8l-2.2 2.2`,
  warning: "M8 2.2 14.3 13.3H1.7zM8 6.6v3M8 11.5v.1",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  close: "M4 4l8 8M12 4l-8 8",
  chevron: "M6 3.5 10.5 8 6 12.5",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  download: "M8 2.5v8M4.8 7.5 8 10.7l3.2-3.2M3 13.5h10",
  again: "M13.3 8A5.3 5.3 0 1 1 11.6 4.1M12.2 1.6v3h-3",
  undo: "M2.7 8A5.3 5.3 0 1 0 4.4 4.1M3.8 1.6v3h3",
  file: "M4 1.8h5l3.2 3.2v9.2H4zM9 1.8V5h3.2",
  outward: "M6.5 3.5h-3v9h9v-3M9.5 2.5h4v4M13.3 2.7 7.8 8.2",
  theme: `${RING}M8 1.75v12.5M8 5h5M8 8h6M8 11h5`,
  model: "M8 2l1.5 4.5L14 8l-4.5 1.5L8 14 6.5 9.5 2 8l4.5-1.5z",
  tool: "M3 4.5 6.5 8 3 11.5M8.5 12H13",
  inbox: "M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 1.5h3l1-1.5H14",
};

export const Icon = ({ name }) =>
  html`<svg class=${`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true"><path d=${PATHS[name]} /></svg>`;
