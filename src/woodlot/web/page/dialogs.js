// Toasts, dialogs, and the form for a piece of text.

import { ApiError } from "./api.js";
import { button, h } from "./dom.js";
import { loadDraft, saveDraft } from "./drafts.js";

/** @import { Child } from "./dom.js" */

const FAILURE_TITLE = "That did not work";
const TOAST_TIME = 6000; // ms

/**
 * Show a short message for a few seconds. One with a tone or an action stays twice as long.
 * @param {string} text
 * @param {string} [tone]
 * @param {Child} [action]
 */
export function toast(text, tone = "", action = null) {
  const element = h("div", `toast ${tone}`, h("span", "", text), action);
  document.getElementById("toasts")?.append(element);
  const time = tone || action ? 2 * TOAST_TIME : TOAST_TIME;
  setTimeout(() => element.remove(), time);
}

/**
 * Return an element that shows an ApiError with its output and hint. Throw any other error again.
 * @param {unknown} error
 */
export function errorElement(error) {
  if (!(error instanceof ApiError)) throw error;
  return h(
    "div",
    { class: "failure", role: "alert" },
    h("p", "", error.message),
    error.output && h("pre", { tabindex: 0 }, error.output),
    error.hint && h("p", "muted", error.hint),
  );
}

/**
 * Return a call's result, with a progress bar while it runs. If it fails, show the error in a dialog and return
 * undefined.
 * @template T
 * @param {Promise<T>} call
 * @param {string} [title] of the error's dialog
 */
export async function awaitOrShowError(call, title = FAILURE_TITLE) {
  const bar = document.body.appendChild(h("progress", { "aria-label": "Working" }));
  try {
    return await call.finally(() => bar.remove());
  } catch (error) {
    await showDialog(title, errorElement(error));
    return undefined;
  }
}

/**
 * Open a dialog with the elements that `content` returns. Resolve to whether it was closed with `close(true)`.
 * @param {string} title
 * @param {(close: (result?: boolean) => void) => Child[]} content
 * @returns {Promise<boolean>}
 */
export function modal(title, content) {
  const dialog = h("dialog", { "aria-label": title }, h("h2", "", title));
  const close = (result = false) => dialog.close(result ? "yes" : "");
  dialog.append(h("div", "stack", ...content(close)));
  document.body.append(dialog);
  dialog.showModal();

  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}

/**
 * Show elements in a dialog that has only a Close button. Resolve when it is closed.
 * @param {string} title
 * @param {...Child} content
 */
export function showDialog(title, ...content) {
  return modal(title, (close) => {
    const closeButton = button("Close", () => close(), { autofocus: true });
    return [...content, h("div", "buttons end", closeButton)];
  });
}

/**
 * Show a dialog with a button for each entry, and run the action of the one that is pressed.
 * @param {string} title
 * @param {[string, () => unknown][]} entries each a label, and what to do once the menu has closed
 */
export async function menu(title, entries) {
  let chosenIndex = -1;
  await modal(title, (close) => {
    const options = entries.map(([label], index) => {
      const choose = () => {
        chosenIndex = index;
        close();
      };
      return button(label, choose, "option");
    });
    const closeButton = button("Close", () => close());
    return [...options, h("div", "buttons end", closeButton)];
  });

  if (chosenIndex < 0) return;
  const [, action] = entries[chosenIndex];
  action();
}

/**
 * Ask a yes-or-no question, and resolve to the answer. The key `y` says yes, as in the terminal. Enter does not, so
 * that an accidental one confirms nothing.
 * @param {string} title
 * @param {string} yesLabel
 * @param {...Child} content
 */
export function confirm(title, yesLabel, ...content) {
  return modal(title, (close) => {
    const buttons = h(
      "div",
      "buttons end",
      button("Cancel", () => close(), { autofocus: true }),
      button(yesLabel, () => close(true), "primary"),
    );
    buttons.addEventListener("keydown", (event) => {
      if (event.key === "y" || event.key === "n") close(event.key === "y");
    });
    return [...content, buttons];
  });
}

/**
 * Return a form with a text field and a button that saves it. What is typed is kept as a draft under `key` until
 * `save` has succeeded.
 * @param {object} form
 * @param {string} form.key
 * @param {string} form.label
 * @param {string} form.action the label of the button that saves
 * @param {(text: string) => Promise<unknown>} form.save
 * @param {() => void} [form.done] called once the text has been saved
 * @param {() => void} [form.cancel]
 * @param {string} [form.text] the text to start with, if there is no draft
 * @param {boolean} [form.optional] whether the text may be sent empty
 * @param {Child} [form.more] further buttons
 */
export function textForm({ key, label, action, save, done, cancel, text = "", optional = false, more }) {
  const field = h("textarea", { "aria-label": label, placeholder: label, rows: 3, autofocus: Boolean(cancel) });
  const errorBox = h("div");
  field.value = loadDraft(key) ?? text;
  field.addEventListener("input", () => saveDraft(key, field.value));

  async function submit() {
    if (!optional && !field.value.trim()) {
      field.focus();
      return;
    }
    try {
      await save(field.value);
    } catch (error) {
      // The form may have been closed during a slow call.
      if (errorBox.isConnected) errorBox.replaceChildren(errorElement(error));
      else await showDialog(FAILURE_TITLE, errorElement(error));
      return;
    }

    saveDraft(key, "");
    field.value = "";
    errorBox.replaceChildren();
    done?.();
  }

  const submitButton = button(action, submit, "primary");
  field.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) submitButton.click();
    if (event.key !== "Escape") return;
    if (field.value) field.blur();
    else cancel?.();
  });

  const buttons = h("div", "buttons end", more, cancel && button("Cancel", cancel), submitButton);
  return h("div", "stack form", field, errorBox, buttons);
}

/**
 * Show a text form in a dialog. Resolve to whether the text was saved.
 * @param {string} title
 * @param {Parameters<typeof textForm>[0]} form
 */
export const askText = (title, form) =>
  modal(title, (close) => [textForm({ ...form, done: () => close(true), cancel: () => close() })]);
