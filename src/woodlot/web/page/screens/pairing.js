// Pairs this browser with the server, from a code in the link or one that is typed.

import { useState } from "preact/hooks";
import { asApiError, connection, pair } from "../core/api.js";
import { html, redraw } from "../core/render.js";
import { useScreen } from "../core/screen.js";

/** @import { ApiError } from "../core/api.js" */

/** @type {ApiError | null} */
let lastError = null;

/** @param {string} code */
async function tryCode(code) {
  lastError = await pair(code).then(() => null, asApiError);
  redraw();
}

/** Pair with the code in the URL's fragment, if it has one. */
export async function pairFromLink() {
  const code = new URLSearchParams(location.hash.slice(1)).get("pair");
  if (!code) return;
  history.replaceState(history.state, "", location.pathname + location.search);
  await tryCode(code);
}

export function PairingScreen() {
  const [code, setCode] = useState("");
  useScreen({ title: "Pair" });

  /** @param {Event} event */
  function onSubmit(event) {
    event.preventDefault();
    tryCode(code);
  }
  /** @param {{currentTarget: HTMLInputElement}} event */
  const onInput = (event) => setCode(event.currentTarget.value);

  const why = html`
    <p class="banner warning">
      This browser is no longer paired: its 30 days are over, or all browsers were forgotten. What you had typed is kept.
    </p>`;
  return html`
    <form class="page narrow stack" onSubmit=${onSubmit}>
      <h1>Pair this browser</h1>
      ${connection.wasUnpaired && why}
      <p class="muted">
        Type the code, or paste the link, that <code>woodlot web</code> shows in its terminal. Enter there makes a new one.
      </p>
      <label class="field">Code
        <input class="code" placeholder="XXXX-XXXX-XXXX" autocomplete="one-time-code" autocapitalize="characters"
          spellcheck=${false} required autofocus value=${code} onInput=${onInput} />
      </label>
      ${lastError && html`<p class="failure" role="alert">${lastError.message}</p>`}
      <div class="buttons"><button class="primary">Pair</button></div>
    </form>`;
}
