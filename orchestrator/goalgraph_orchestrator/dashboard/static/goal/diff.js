// Changes, told by a sign as well as by colour.
import { visible } from "../lib/format.js";
import { html } from "../lib/view.js";
import { useFirst } from "../parts/blocks.js";

const CHANGES = { added: ["good", "+"], changed: ["warn", "~"], dropped: ["bad", "−"], deleted: ["bad", "−"], replaced: ["warn", "~"], removed: ["bad", "−"] };
const LINES = { "+": "tone-good", "-": "tone-bad", "@": "tone-accent" };
const MAX_LINE_CHARS = 5000;

export const Change = ({ change }) =>
  html`<span class=${`state change tone-${CHANGES[change][0]}`}>${CHANGES[change][1]} ${change}</span>`;

/** A Git patch without what only Git reads: hashes, repeated names and the content of binary files. */
export function readableLines(patch) {
  return patch.split(/(?:^|\n)(?=diff --git )/).filter(Boolean).flatMap((part) => {
    const lines = part.replace(/\n$/, "").split("\n");
    const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
    const head = firstHunk < 0 ? lines : lines.slice(0, firstHunk);
    const notes = head.filter((line) => /^(old mode|new mode|GIT binary patch)/.test(line));
    return [lines[0], ...notes, ...lines.slice(head.length)];
  });
}

const toneOf = (line) => (line.startsWith("diff ") ? "file" : LINES[line[0]]);

export function DiffLines({ lines }) {
  const [first, more] = useFirst(lines, 500);
  const shown = (line) => visible(line.slice(0, MAX_LINE_CHARS)) + (line.length > MAX_LINE_CHARS ? "…" : "");
  return lines.length > 0 && html`<pre class="value diff" tabindex="0">${first.map((line) => html`<div class=${toneOf(line)}>${shown(line) || " "}</div>`)}</pre>${more}`;
}
