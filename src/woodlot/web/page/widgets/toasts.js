// Short messages that go away by themselves.

import { html, redraw } from "../core/render.js";
import { Button } from "./controls.js";
import { Hint, Words } from "./words.js";

/** @typedef {{text: string, isWarning?: boolean, undo?: () => unknown}} Toast */

const TOAST_TIME = 6000; // ms
const MAX_TOASTS = 3;

/** @type {Toast[]} */
let toasts = [];

/**
 * Show a message for a few seconds. A warning, or one that can be undone, stays twice as long.
 * @param {string} text
 * @param {Omit<Toast, "text">} [options]
 */
export function toast(text, options = {}) {
  const added = { text, ...options };
  toasts = [...toasts.filter((other) => other.text !== text), added].slice(-MAX_TOASTS);
  setTimeout(() => dismiss(added), added.isWarning || added.undo ? 2 * TOAST_TIME : TOAST_TIME);
  redraw();
}

/** @param {Toast} dismissed */
function dismiss(dismissed) {
  toasts = toasts.filter((other) => other !== dismissed);
  redraw();
}

export function Toasts() {
  const elements = toasts.map((shown) => {
    const undo = () => {
      dismiss(shown);
      return shown.undo?.();
    };
    return html`
      <div key=${shown.text} class="toast ${shown.isWarning ? "warning" : ""}">
        <span><${shown.isWarning ? Hint : Words} text=${shown.text} /></span>
        ${shown.undo && html`<${Button} onPress=${undo}>Undo<//>`}
      </div>`;
  });
  return html`<div id="toasts" role="status">${elements}</div>`;
}
