// Showing what went wrong. An error about an outage goes away when that ends.

import { useEffect } from "preact/hooks";
import { asApiError, connection } from "../core/api.js";
import { navigate } from "../core/navigation.js";
import { html, redraw } from "../core/render.js";
import { Button } from "./controls.js";
import { CloseButton, modal } from "./dialogs.js";
import { Hint, Words } from "./words.js";

/** @import { ApiError } from "../core/api.js" */
/** @import { Close } from "./dialogs.js" */

/**
 * An error with its output and its hint.
 * @param {{error?: ApiError | null}} props
 */
export function Failure({ error }) {
  if (!error || error.isOver) return null;
  return html`
    <div class="failure" role="alert">
      <p><${Words} text=${error.message} /></p>
      ${error.output && html`<pre tabindex="0">${error.output}</pre>`}
      ${error.hint && html`<p class="hint"><${Hint} text=${error.hint} /></p>`}
    </div>`;
}

/**
 * What is shown in place of a screen that cannot be loaded.
 * @param {{error: ApiError}} props
 */
export function NotAvailable({ error }) {
  return html`
    <div class="page narrow stack">
      <h1>Not available</h1>
      <${Failure} error=${error} />
      <div class="buttons">
        <${Button} class="primary" onPress=${() => navigate(location.href)}>Try again<//>
        <a href="/" class="button">Inbox</a>
      </div>
    </div>`;
}

/** @param {{error: ApiError, close: Close}} props */
function FailureDialog({ error, close }) {
  useEffect(() => {
    if (error.isOver) close();
  });
  return html`<${Failure} error=${error} /><${CloseButton} close=${close} />`;
}

/**
 * Show an error in a dialog.
 * @param {ApiError} error
 * @param {string} [title]
 */
export async function showFailure(error, title = "That did not work") {
  if (error.status === 401) return; // the pairing screen says why
  await modal(title, (close) => html`<${FailureDialog} error=${error} close=${close} />`);
}

/**
 * Return a call's result, with a progress bar while it runs. If it fails, show the error and return undefined.
 * @template T
 * @param {Promise<T>} call
 * @param {string} [title] of the error's dialog
 */
export async function attempt(call, title) {
  connection.runningCalls += 1;
  redraw();
  try {
    return await call;
  } catch (error) {
    showFailure(asApiError(error), title);
    return undefined;
  } finally {
    connection.runningCalls -= 1;
    redraw();
  }
}
