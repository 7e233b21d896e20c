// An agent's Markdown. Only the library's lexer is used, and each token becomes an element here. So HTML in the text
// stays text, no image is fetched, and no part of the text is hidden.

import { Lexer } from "marked";
import { useMemo, useState } from "preact/hooks";
import { escapeInvisible } from "../core/format.js";
import { html } from "../core/render.js";
import { Button, ExternalLink } from "./controls.js";

const LONG_LINES = 10;
const LONG_CHARACTERS = 900;

/** @type {Record<string, (token: any) => unknown>} */
const ELEMENTS = {
  blockquote: ({ tokens }) => html`<blockquote>${draw(tokens)}</blockquote>`,
  br: () => html`<br />`,
  checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
  code: ({ text }) => html`<pre class="wrapped">${text}</pre>`,
  codespan: ({ text }) => html`<code>${text}</code>`,
  def: ({ raw }) => html`<p>${raw}</p>`,
  del: ({ tokens }) => html`<del>${draw(tokens)}</del>`,
  em: ({ tokens }) => html`<em>${draw(tokens)}</em>`,
  escape: ({ text }) => text,
  heading: ({ tokens }) => html`<p><strong>${draw(tokens)}</strong></p>`,
  hr: () => html`<hr />`,
  html: ({ raw, block }) => (block ? html`<p class="prose">${raw}</p>` : raw),
  link: drawLink,
  list: drawList,
  paragraph: ({ tokens }) => html`<p>${draw(tokens)}</p>`,
  space: () => null,
  strong: ({ tokens }) => html`<strong>${draw(tokens)}</strong>`,
  table: drawTable,
  text: ({ tokens, raw }) => (tokens ? draw(tokens) : raw),
};

/**
 * Return the elements for some tokens. One of any other type, such as an image, is shown as it was written.
 * @param {{type: string, raw: string}[]} tokens
 * @returns {unknown[]}
 */
function draw(tokens) {
  return tokens.map((token) => (Object.hasOwn(ELEMENTS, token.type) ? ELEMENTS[token.type](token) : token.raw));
}

/**
 * Return a link that shows where it leads, whatever its text claims.
 * @param {{href: string, text: string, tokens: any[]}} token
 */
function drawLink({ href, text, tokens }) {
  const link = html`<${ExternalLink} url=${href}>${href}<//>`;
  return text === href ? link : html`${draw(tokens)} (${link})`;
}

/** @param {{ordered: boolean, start: number, items: {tokens: any[]}[]}} token */
function drawList({ ordered, start, items }) {
  const elements = items.map((item) => html`<li>${draw(item.tokens)}</li>`);
  return ordered ? html`<ol start=${start}>${elements}</ol>` : html`<ul>${elements}</ul>`;
}

/** @param {{header: {tokens: any[]}[], rows: {tokens: any[]}[][]}} token */
function drawTable({ header, rows }) {
  const headings = header.map((cell) => html`<th>${draw(cell.tokens)}</th>`);
  const body = rows.map((row) => html`<tr>${row.map((cell) => html`<td>${draw(cell.tokens)}</td>`)}</tr>`);
  return html`<table><thead><tr>${headings}</tr></thead><tbody>${body}</tbody></table>`;
}

/** @param {string} text */
function parse(text) {
  const visible = escapeInvisible(text.replaceAll("\r\n", "\n"));
  try {
    return draw(new Lexer({ gfm: true, breaks: true }).lex(visible));
  } catch {
    return html`<p class="prose">${visible}</p>`; // it is nested too deeply for the lexer
  }
}

/**
 * A text in Markdown. With `folds`, a long one starts cut off, with a button that shows it all.
 * @param {{text: string, folds?: boolean}} props
 */
export function Markdown({ text, folds = false }) {
  const [isUnfolded, setUnfolded] = useState(false);
  const elements = useMemo(() => parse(text), [text]);
  const isLong = text.length > LONG_CHARACTERS || text.trim().split("\n").length > LONG_LINES;
  const isFolded = folds && isLong && !isUnfolded;
  return html`
    <div class="markdown ${isFolded ? "folded" : ""}">${elements}</div>
    ${isFolded && html`<${Button} class="link" onPress=${() => setUnfolded(true)}>Show all<//>`}`;
}
