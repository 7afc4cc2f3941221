// Markdown, drawn from the parser's tokens. No HTML is ever made of it: markup stays text, and an image is a link.
import { Lexer } from "marked";
import { h } from "preact";
import { useMemo } from "preact/hooks";
import { visible } from "../lib/format.js";
import { html } from "../lib/view.js";
import { Value } from "./blocks.js";

const MAX_CHARS = 100_000;
const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0", mdash: "—", ndash: "–", copy: "©" };

function decoded(text) {
  const character = (entity, name) => {
    if (name[0] !== "#") return Object.hasOwn(ENTITIES, name) ? ENTITIES[name] : entity;
    const code = Number(name.replace("#", "0"));
    return code <= 0x10ffff ? String.fromCodePoint(code) : entity;
  };
  return text.replace(/&(#?\w+);/g, character);
}

/** A link only if it leads to the web or to a mail address. Its title shows where. */
export function OutwardLink({ href, children }) {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return children;
  return html`<a href=${href} title=${href} target="_blank" rel="noopener noreferrer nofollow">${children}</a>`;
}

const inside = (tag) => (token) => h(tag, null, draw(token.tokens));
const row = (tag, cells) => h("tr", null, cells.map((cell) => h(tag, { style: { textAlign: cell.align } }, draw(cell.tokens))));

const DRAW = {
  space: () => null,
  def: () => null,
  br: () => h("br"),
  hr: () => h("hr"),
  paragraph: inside("p"),
  blockquote: inside("blockquote"),
  strong: inside("strong"),
  em: inside("em"),
  del: inside("del"),
  heading: (token) => inside(`h${Math.min(6, token.depth + 2)}`)(token),
  text: (token) => (token.tokens ? draw(token.tokens) : visible(decoded(token.text))),
  escape: (token) => token.text,
  codespan: (token) => h("code", null, visible(token.text)),
  code: (token) => h(Value, { value: token.text }),
  checkbox: (token) => (token.checked ? "☑ " : "☐ "),
  html: (token) => h(token.block ? "p" : "span", { class: "lines" }, visible(token.raw)),
  list: (token) => h(token.ordered ? "ol" : "ul", token.ordered ? { start: token.start } : null, token.items.map(inside("li"))),
  link: (token) => h(OutwardLink, { href: decoded(token.href) }, draw(token.tokens)),
  image: (token) => h(OutwardLink, { href: decoded(token.href) }, `[image: ${visible(token.text || token.href)}]`),
  table: (token) => html`<div class="table-frame"><table class="table">
    <thead>${row("th", token.header)}</thead>
    <tbody>${token.rows.map((cells) => row("td", cells))}</tbody>
  </table></div>`,
};

const draw = (tokens) => tokens.map((token) => (DRAW[token.type] ? DRAW[token.type](token) : visible(token.raw)));

/** Text is drawn as Markdown, and any other value as JSON. */
export function Markdown({ value }) {
  const drawn = useMemo(() => {
    if (typeof value !== "string" || value.length > MAX_CHARS) return null;
    try {
      return draw(new Lexer({ gfm: true, breaks: true }).lex(value));
    } catch {
      return null; // Nested deeper than the stack allows.
    }
  }, [value]);
  return drawn ? html`<div class="markdown">${drawn}</div>` : html`<${Value} value=${value} />`;
}
