// Dialogs. Each is opened by a function that resolves once it has closed.

import { useLayoutEffect, useRef } from "preact/hooks";
import { html, redraw } from "../core/render.js";
import { randomId } from "../core/storage.js";
import { Button } from "./controls.js";

/** @typedef {(result?: any) => void} Close */
/**
 * @typedef {object} OpenDialog
 * @property {string} id
 * @property {string} title
 * @property {(close: Close) => unknown} content called at each redraw
 * @property {Close} close
 * @property {boolean} isQuestion whether the keys y and n answer it
 * @property {HTMLDialogElement | null} element
 */

/** @type {OpenDialog[]} */
let openDialogs = [];

/**
 * Open a dialog, and resolve to the value that its content closes it with. Escape gives null, and leaving the screen
 * gives undefined.
 * @param {string} title
 * @param {(close: Close) => unknown} content
 * @param {boolean} [isQuestion]
 * @returns {Promise<any>}
 */
export function modal(title, content, isQuestion = false) {
  return new Promise((resolve) => {
    /** @type {OpenDialog} */
    const dialog = { id: randomId(), title, content, close, isQuestion, element: null };

    /** @type {Close} */
    function close(result) {
      dialog.element?.close(); // which gives the focus back to what had it
      openDialogs = openDialogs.filter((other) => other !== dialog);
      resolve(result);
      redraw();
    }
    openDialogs = [...openDialogs, dialog];
    redraw();
  });
}

export function closeDialogs() {
  for (const dialog of openDialogs) dialog.close();
}

export const Dialogs = () => openDialogs.map((dialog) => html`<${Dialog} key=${dialog.id} dialog=${dialog} />`);

/** @param {{dialog: OpenDialog}} props */
function Dialog({ dialog }) {
  const element = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useLayoutEffect(() => {
    dialog.element = element.current;
    element.current?.showModal();
  }, []);

  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    // Enter does not say yes, so that an accidental one confirms nothing.
    if (!dialog.isQuestion || !["y", "n"].includes(event.key)) return;
    event.preventDefault();
    dialog.close(event.key === "y");
  }
  return html`
    <dialog ref=${element} aria-label=${dialog.title} onClose=${() => dialog.close(null)} onKeyDown=${onKeyDown}>
      <h2>${dialog.title}</h2>
      <div class="stack">${dialog.content(dialog.close)}</div>
    </dialog>`;
}

/**
 * The row with a dialog's only button.
 * @param {{close: Close}} props
 */
export function CloseButton({ close }) {
  return html`<div class="buttons end"><${Button} autofocus onPress=${() => close()}>Close<//></div>`;
}

/**
 * Show something in a dialog that has only a Close button.
 * @param {string} title
 * @param {unknown} content
 */
export const showDialog = (title, content) =>
  modal(title, (close) => html`${content}<${CloseButton} close=${close} />`);

/**
 * Show a dialog with a button for each entry, and run the action of the one that is pressed.
 * @param {string} title
 * @param {[string, () => unknown][]} entries each a label, and what to do once the menu has closed
 */
export async function menu(title, entries) {
  const action = await modal(title, (close) => {
    const options = entries.map(
      ([label, run]) => html`<${Button} class="option" onPress=${() => close(run)}>${label}<//>`,
    );
    return html`${options}<${CloseButton} close=${close} />`;
  });
  action?.();
}

/**
 * Ask a yes-or-no question, and resolve to the answer.
 * @param {string} title
 * @param {string} yesLabel
 * @param {unknown} [content] what exactly a yes does
 * @param {"primary" | "danger"} [tone]
 */
export async function confirm(title, yesLabel, content = null, tone = "primary") {
  /** @param {Close} close */
  const question = (close) => html`
    ${typeof content === "string" ? html`<p>${content}</p>` : content}
    <div class="buttons end">
      <${Button} autofocus onPress=${() => close(false)}>Cancel <kbd aria-hidden="true">n</kbd><//>
      <${Button} class="primary ${tone}" onPress=${() => close(true)}>${yesLabel} <kbd aria-hidden="true">y</kbd><//>
    </div>`;
  return Boolean(await modal(title, question, true));
}
