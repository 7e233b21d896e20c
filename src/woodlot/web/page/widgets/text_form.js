// The form for a piece of text. What is typed is a draft until it has been sent or cancelled.

import { useEffect, useRef, useState } from "preact/hooks";
import { asApiError } from "../core/api.js";
import {
  deliver,
  discardDraft,
  discardSetAside,
  draftErrors,
  drafts,
  draftsOnTheirWay,
  draftsSetAside,
  sendDraft,
} from "../core/drafts.js";
import { html } from "../core/render.js";
import { Button } from "./controls.js";
import { modal } from "./dialogs.js";
import { Failure, showFailure } from "./failure.js";

/**
 * @typedef {object} Form
 * @property {string} draftKey
 * @property {string} label
 * @property {string} action the label of the button that sends
 * @property {(text: string) => [string, object]} [call] gives the route and the body that send the text. Without it,
 * the text itself is the result
 * @property {string} [initial] the text to start with, if there is no draft
 * @property {boolean} [optional] whether the text may be sent empty
 * @property {boolean} [autofocus]
 * @property {(result: any) => void} [onDone] called once it has been sent, even if the form is gone by then
 * @property {() => void} [onCancel]
 */

/**
 * A box for several lines of text. Enter begins a new line, and Ctrl-Enter sends.
 * @param {{onText: (text: string) => void, onSend: () => void} & Record<string, unknown>} props
 */
export function TextBox({ onText, onSend, ...attributes }) {
  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    onSend();
  }
  /** @param {{currentTarget: HTMLTextAreaElement}} event */
  const onInput = (event) => onText(event.currentTarget.value);
  return html`<textarea rows="3" onInput=${onInput} onKeyDown=${onKeyDown} ...${attributes} />`;
}

export const SendKeyNote = () => html`<span class="muted key-note">Ctrl-Enter sends</span>`;

/**
 * The drafts of a form that did not arrive, and could not go back into it.
 * @param {{draftKey: string, onDone?: (result: any) => void}} props
 */
export function SetAside({ draftKey, onDone }) {
  return draftsSetAside(draftKey).map(
    (entry) => html`
      <div key=${entry.id} class="failure" role="alert">
        <p>This was not confirmed, as ${entry.setAside}:</p>
        <pre class="wrapped">${entry.draft.text}</pre>
        <div class="buttons">
          <${Button} onPress=${() => deliver(entry).then(onDone, asApiError)}>Try again<//>
          <${Button} class="danger" onPress=${() => discardSetAside(entry)}>Discard<//>
        </div>
      </div>`,
  );
}

/** @param {Form} form */
export function TextForm({ draftKey, label, action, call, initial = "", optional, autofocus, onDone, onCancel }) {
  const [isMissingText, setMissingText] = useState(false);
  const isMounted = useIsMounted();
  const onItsWay = draftsOnTheirWay(draftKey).find(({ key }) => key === draftKey);
  const draft = onItsWay?.draft ?? drafts.get(draftKey) ?? { text: initial };

  async function send() {
    if (onItsWay) return;
    if (!optional && !draft.text.trim()) {
      setMissingText(true);
    } else if (call) {
      await sendDraft(draftKey, draft, ...call(draft.text)).then(onDone, showIfClosed);
    } else {
      discardDraft(draftKey);
      onDone?.(draft.text);
    }
  }

  /** @param {unknown} error */
  function showIfClosed(error) {
    if (!isMounted.current) showFailure(asApiError(error));
  }

  function cancel() {
    if (!onItsWay) discardDraft(draftKey);
    onCancel?.();
  }

  return html`
    <div class="stack form">
      <${SetAside} draftKey=${draftKey} />
      <${TextBox} aria-label=${label} placeholder=${label} data-key=${draftKey} autofocus=${autofocus}
        value=${draft.text} readonly=${Boolean(onItsWay)} onSend=${send}
        onText=${(/** @type {string} */ text) => drafts.set(draftKey, { ...draft, text })} />
      ${isMissingText && !draft.text.trim() && html`<p class="bad" role="alert">Write something first.</p>`}
      <${Failure} error=${draftErrors.get(draftKey)} />
      <div class="buttons end">
        <${SendKeyNote} />
        <${Button} onPress=${cancel}>${onItsWay ? "Hide" : "Cancel"}<//>
        <${Button} class="primary" onPress=${send}>${action}<//>
      </div>
    </div>`;
}

function useIsMounted() {
  const isMounted = useRef(true);
  useEffect(
    () => () => {
      isMounted.current = false;
    },
    [],
  );
  return isMounted;
}

/**
 * Show a text form in a dialog. Resolve to the result of sending it, or to nothing if the dialog is closed first.
 * @param {string} title
 * @param {Form} form
 * @param {unknown} [above] what to show above the form
 */
export async function askText(title, form, above = null) {
  draftErrors.delete(form.draftKey);
  const result = await modal(title, (close) => {
    /** @param {unknown} sent */
    function onDone(sent) {
      form.onDone?.(sent);
      close(sent);
    }
    return html`${above}<${TextForm} ...${form} autofocus onDone=${onDone} onCancel=${() => close()} />`;
  });
  // An edit that was given up must not pass for the real text next time. New text stays as a draft.
  if (result === null && form.initial) discardDraft(form.draftKey);
  return result;
}
