// The small parts that every screen uses.

import { useRef, useState } from "preact/hooks";
import { html } from "../core/render.js";
import { isHeld } from "../core/steady.js";

/**
 * A button. It ignores presses while its action is running, and taps while it is held (see `steady.js`).
 * @param {{onPress: () => unknown} & Record<string, unknown>} props the others are the element's
 */
export function Button({ onPress, ...attributes }) {
  const [isBusy, setBusy] = useState(false);

  /** @param {MouseEvent} event */
  async function onClick(event) {
    const isTap = event.detail > 0; // a key acts on what has the focus, wherever that has moved
    if (isBusy || (isTap && isHeld(/** @type {Element} */ (event.currentTarget)))) return;
    setBusy(true);
    try {
      await onPress();
    } finally {
      setBusy(false);
    }
  }
  return html`<button type="button" data-steady aria-busy=${isBusy} onClick=${onClick} ...${attributes} />`;
}

/**
 * A tick box with its label.
 * @param {{checked: boolean, onChange: (checked: boolean) => unknown, children: unknown, name?: string}} props `name`
 * is for screen readers, where the label does not say enough
 */
export function Tick({ checked, onChange, children, name }) {
  return html`
    <label class="tick">
      <input type="checkbox" checked=${checked} aria-label=${name} onChange=${() => onChange(!checked)} />
      ${children}
    </label>`;
}

/**
 * A link that opens in a new tab. Anything but a web address stays plain text.
 * @param {{url: string, children: unknown}} props
 */
export function ExternalLink({ url, children }) {
  if (!/^https?:\/\//.test(url)) return children;
  return html`<a href=${url} target="_blank" rel="noopener noreferrer">${children}</a>`;
}

/**
 * A list of labelled values. A label whose value is falsy is left out.
 * @param {{values: Record<string, unknown>, class?: string}} props
 */
export function Facts({ values, class: classes = "" }) {
  const entries = Object.entries(values).filter(([, value]) => value);
  const items = entries.map(([label, value]) => html`<div key=${label}><dt>${label}</dt><dd>${value}</dd></div>`);
  return html`<dl class="overview ${classes}">${items}</dl>`;
}

/**
 * The total numbers of added and deleted lines.
 * @param {{files: {added: number, deleted: number}[]}} props
 */
export function DiffSize({ files }) {
  const added = files.reduce((sum, file) => sum + file.added, 0);
  const deleted = files.reduce((sum, file) => sum + file.deleted, 0);
  return html`<span class="size"><span class="good">+${added}</span> <span class="bad">−${deleted}</span></span>`;
}

/** What stands in for a screen or a part of one until it has been fetched. */
export const Loading = () => html`<p class="empty loading">Loading…</p>`;

/**
 * A scrolling box with a program's output. It follows the end unless the reader has scrolled up, and holds still while
 * they have selected some of it.
 * @param {{label: string, text: string}} props
 */
export function Output({ label, text }) {
  const state = useRef({ element: /** @type {HTMLElement | null} */ (null), text }).current;
  const box = state.element;
  const isAtEnd = !box || box.scrollTop + box.clientHeight >= box.scrollHeight - 4;
  const selection = getSelection();
  const isSelected = box && selection && !selection.isCollapsed && box.contains(selection.anchorNode);
  if (!isSelected) state.text = text;

  /** @param {HTMLElement | null} element */
  function afterDrawing(element) {
    if (!element) return;
    state.element = element;
    // In a dialog, it has no height until that has opened.
    if (isAtEnd) queueMicrotask(() => element.scrollTo(element.scrollLeft, element.scrollHeight));
  }
  return html`<pre class="terminal" tabindex="0" role="region" aria-label=${label} ref=${afterDrawing}>${state.text}</pre>`;
}
