// Toasts, questions to the person, and forms for a piece of text.

import { Refusal } from "./api.js";
import { button, h } from "./dom.js";
import { draft, keep } from "./drafts.js";

/** @import { Child } from "./dom.js" */

const FAILED = "That did not work";
const TOAST_TIME = 6000; // ms

/**
 * @param {string} text
 * @param {string} [tone]
 * @param {Child} [action]
 */
export function toast(text, tone = "", action = null) {
  const element = h("div", `toast ${tone}`, h("span", "", text), action);
  document.getElementById("toasts")?.append(element);
  setTimeout(() => element.remove(), TOAST_TIME * (tone || action ? 2 : 1));
}

/** @param {unknown} error */
export function explained(error) {
  if (!(error instanceof Refusal)) throw error;
  return h(
    "div",
    { class: "failure", role: "alert" },
    h("p", "", error.message),
    error.output && h("pre", { tabindex: 0 }, error.output),
    error.hint && h("p", "muted", error.hint),
  );
}

/**
 * Its result, or undefined once its refusal has been shown.
 * @template T
 * @param {Promise<T>} call
 * @param {string} [title] of the refusal
 */
export async function attempt(call, title = FAILED) {
  const bar = document.body.appendChild(h("progress", { "aria-label": "Working" }));
  try {
    return await call.finally(() => bar.remove());
  } catch (error) {
    await show(title, explained(error));
    return undefined;
  }
}

/**
 * @param {string} title
 * @param {(close: (result?: boolean) => void) => Child[]} content
 * @returns {Promise<boolean>}
 */
export function modal(title, content) {
  const dialog = h("dialog", { "aria-label": title }, h("h2", "", title));
  dialog.append(h("div", "stack", ...content((result) => dialog.close(result ? "yes" : ""))));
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
 * @param {string} title
 * @param {...Child} content
 */
export const show = (title, ...content) =>
  modal(title, (close) => [
    ...content,
    h(
      "div",
      "buttons end",
      button("Close", () => close(), { autofocus: true }),
    ),
  ]);

/**
 * @param {string} title
 * @param {[string, () => unknown][]} entries each a label, and what to do once the menu has closed
 */
export async function menu(title, entries) {
  let chosen = -1;
  await modal(title, (close) => [
    ...entries.map(([label], at) =>
      button(
        label,
        () => {
          chosen = at;
          close();
        },
        "option",
      ),
    ),
    h(
      "div",
      "buttons end",
      button("Close", () => close()),
    ),
  ]);
  entries[chosen]?.[1]();
}

/**
 * `y` says yes, as in the terminal. Enter does not, so a stray one answers nothing.
 * @param {string} title
 * @param {string} yes
 * @param {...Child} content
 */
export function confirm(title, yes, ...content) {
  return modal(title, (close) => {
    const buttons = h(
      "div",
      "buttons end",
      button("Cancel", () => close(), { autofocus: true }),
      button(yes, () => close(true), "primary"),
    );
    buttons.addEventListener("keydown", (event) => {
      if (event.key === "y" || event.key === "n") close(event.key === "y");
    });
    return [...content, buttons];
  });
}

/**
 * What is typed is kept under `key` until `save` has succeeded.
 * @param {object} form
 * @param {string} form.key
 * @param {string} form.label
 * @param {string} form.action
 * @param {(text: string) => Promise<unknown>} form.save
 * @param {() => void} [form.done]
 * @param {() => void} [form.cancel]
 * @param {string} [form.text]
 * @param {boolean} [form.optional] it may be sent empty
 * @param {Child} [form.more] further buttons
 */
export function textForm({ key, label, action, save, done, cancel, text = "", optional = false, more }) {
  const field = h("textarea", { "aria-label": label, placeholder: label, rows: 3, autofocus: Boolean(cancel) });
  const trouble = h("div");
  field.value = draft(key) ?? text;
  field.addEventListener("input", () => keep(key, field.value));
  const send = button(
    action,
    async () => {
      if (!optional && !field.value.trim()) return field.focus();
      try {
        await save(field.value);
      } catch (error) {
        // The form may have been closed during a slow call.
        return trouble.isConnected ? trouble.replaceChildren(explained(error)) : show(FAILED, explained(error));
      }
      keep(key, "");
      field.value = "";
      trouble.replaceChildren();
      return done?.();
    },
    "primary",
  );
  field.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) send.click();
    if (event.key === "Escape" && !field.value) cancel?.();
    else if (event.key === "Escape") field.blur();
  });
  return h(
    "div",
    "stack form",
    field,
    trouble,
    h("div", "buttons end", more, cancel && button("Cancel", cancel), send),
  );
}

/**
 * The same, in a dialog.
 * @param {string} title
 * @param {Parameters<typeof textForm>[0]} form
 */
export const askText = (title, form) =>
  modal(title, (close) => [textForm({ ...form, done: () => close(true), cancel: () => close() })]);
