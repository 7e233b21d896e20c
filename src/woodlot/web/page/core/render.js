// Drawing. State lives in plain objects, and whatever changes one calls `redraw`. Preact then touches only the elements
// that differ, so scroll positions and selections stay. Text is only ever set as text, so nothing that an agent wrote
// can become markup.

import htm from "htm";
import { h, options, render } from "preact";
import { useState } from "preact/hooks";
import { holdingMovedButtons } from "./steady.js";

/** @type {(strings: TemplateStringsArray, ...values: unknown[]) => any} */
export const html = htm.bind(/** @type {any} */ (h));

let redrawRoot = () => {};

/** Draw the whole page again, once the running code has finished. */
export function redraw() {
  redrawRoot();
}

/**
 * Draw a component as the whole page.
 * @param {() => any} Page
 * @param {HTMLElement} parent
 */
export function mount(Page, parent) {
  function Root() {
    const [, setDrawCount] = useState(0);
    redrawRoot = () => setDrawCount((count) => count + 1);
    return h(Page, null);
  }
  options.debounceRendering = (draw) => queueMicrotask(() => holdingMovedButtons(() => keepingFocus(draw)));
  holdingMovedButtons(() => render(h(Root, null), parent));
}

/**
 * Return the element that has this `data-key`, which names the same thing across redraws and reloads.
 * @param {string | undefined} key
 * @returns {HTMLElement | null}
 */
export function elementWithKey(key) {
  return key ? document.querySelector(`[data-key="${CSS.escape(key)}"]`) : null;
}

/**
 * Run `draw`, and give the focus back if that has moved or replaced its element. Otherwise what is typed next would be
 * taken for shortcuts.
 * @param {() => void} draw
 */
function keepingFocus(draw) {
  const focused = document.activeElement;
  draw();
  if (document.activeElement !== document.body || !(focused instanceof HTMLElement)) return;

  const target = focused.isConnected ? focused : elementWithKey(focused.dataset.key);
  target?.focus({ preventScroll: true });
  if (focused instanceof HTMLTextAreaElement && target instanceof HTMLTextAreaElement) {
    target.setSelectionRange(focused.selectionStart, focused.selectionEnd);
  }
}
