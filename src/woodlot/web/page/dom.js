// Helpers that build elements and format values. Text is only ever set as text, so nothing that an agent wrote can
// become markup.

/** @typedef {Node | string | number | false | null | undefined} Child a falsy one is left out */

/**
 * Create an element. Falsy children are left out, so that a child can be written as `condition && element`.
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {string | Record<string, unknown>} attributes its classes, or its attributes and `onevent` listeners
 * @param {...(Child | Child[])} children
 */
export function h(tag, attributes = "", ...children) {
  const element = document.createElement(tag);
  for (const [key, value] of Object.entries(asAttributes(attributes))) {
    if (typeof value === "function") element.addEventListener(key.slice("on".length), (event) => value(event));
    else if (value === true) element.setAttribute(key, "");
    else if (value || value === 0) element.setAttribute(key, String(value));
  }
  element.append(...appendable(children));
  return element;
}

/**
 * Return attributes as an object. A string stands for the `class` attribute.
 * @param {string | Record<string, unknown>} attributes
 */
function asAttributes(attributes) {
  return typeof attributes === "string" ? { class: attributes } : attributes;
}

/**
 * Flatten children into nodes and strings, without the falsy ones.
 * @param {(Child | Child[])[]} children
 */
function appendable(children) {
  return children
    .flat()
    .filter(Boolean)
    .map((child) => (child instanceof Node ? child : String(child)));
}

/**
 * Replace an element's children, and keep the focus where it was.
 * @param {Element} parent
 * @param {...(Child | Child[])} children
 */
export function setChildren(parent, ...children) {
  keepingFocus(parent, () => parent.replaceChildren(...appendable(children)));
}

/**
 * Run `redraw`. If the focus was inside `parent`, then give it back to the same element, or to its replacement. An
 * element loses the focus when it is moved, and what is typed next would be taken for shortcuts.
 * @param {Element} parent
 * @param {() => void} redraw
 */
export function keepingFocus(parent, redraw) {
  const focused = document.activeElement;
  const wasInside = focused instanceof HTMLElement && focused !== parent && parent.contains(focused);
  redraw();
  if (!wasInside) return;

  const target = focused.isConnected ? focused : findReplacement(parent, focused);
  if (target instanceof HTMLElement) target.focus({ preventScroll: true });
}

/**
 * Return the element in `parent` that has the same tag as `removed`, and the same `data-key`, label or text.
 * @param {Element} parent
 * @param {HTMLElement} removed
 */
function findReplacement(parent, removed) {
  /** @param {HTMLElement} element */
  const identity = (element) => element.dataset.key ?? element.ariaLabel ?? element.textContent;
  const candidates = [...parent.querySelectorAll(removed.tagName)];
  return candidates.find((element) => element instanceof HTMLElement && identity(element) === identity(removed));
}

/**
 * Return a list of labelled values. A label whose value is falsy is left out.
 * @param {string} classes
 * @param {Record<string, Child | Child[]>} values
 */
export function definitionList(classes, values) {
  const list = h("dl", classes);
  for (const [label, value] of Object.entries(values)) {
    if (value) list.append(h("dt", "", label), h("dd", "", value));
  }
  return list;
}

/**
 * Return a button that runs `action`, and ignores presses while that is running.
 * @param {string} label
 * @param {() => unknown} action
 * @param {string | Record<string, unknown>} [attributes]
 */
export function button(label, action, attributes = "") {
  const element = h("button", { type: "button", ...asAttributes(attributes) }, label);
  element.addEventListener("click", async () => {
    if (element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    try {
      await action();
    } finally {
      element.ariaBusy = null;
    }
  });
  return element;
}

/**
 * Return the URL of one of the page's views.
 * @param {string} view
 * @param {Record<string, string>} query
 */
export const viewUrl = (view, query) => `/${view}?${new URLSearchParams(query)}`;

/**
 * Show the view at this URL, without reloading the page.
 * @param {string} url
 */
export function navigate(url) {
  history.pushState(null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
}

/**
 * Return a link that opens in a new tab. Anything but a web address stays plain text.
 * @param {string} url
 * @param {string} label
 */
export function externalLink(url, label = url) {
  if (!/^https?:\/\//.test(url)) return h("span", "", label);
  return h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, label);
}

/**
 * Return a number with its noun, such as "1 file" or "2 files".
 * @param {number} number
 * @param {string} noun
 */
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/**
 * Return a length of time in its largest whole unit, such as "5 min".
 * @param {number} seconds
 */
export function duration(seconds) {
  if (seconds < 60) return `${Math.max(0, Math.round(seconds))} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 86400) return `${Math.floor(seconds / 3600)} h`;
  return counted(Math.floor(seconds / 86400), "day");
}

/**
 * Return how long ago a timestamp was, such as "5 min ago".
 * @param {string} timestamp
 */
export function timeAgo(timestamp) {
  const seconds = (Date.now() - Date.parse(timestamp)) / 1000;
  return seconds < 60 ? "just now" : `${duration(seconds)} ago`;
}

/**
 * Return an element with the total numbers of added and deleted lines.
 * @param {{added: number, deleted: number}[]} files
 */
export function diffSize(files) {
  const added = files.reduce((sum, file) => sum + file.added, 0);
  const deleted = files.reduce((sum, file) => sum + file.deleted, 0);
  return h("span", "size", h("span", "good", `+${added}`), " ", h("span", "bad", `−${deleted}`));
}

/**
 * Spell out each character that would hide or reorder text, such as <U+202E>.
 * @param {string} text
 */
export function escapeInvisible(text) {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}\p{Cs}]/gu, (character) => {
    const hex = character.codePointAt(0)?.toString(16).toUpperCase();
    return `<U+${hex?.padStart(4, "0")}>`;
  });
}

/**
 * Return the last part of a repository's path.
 * @param {string} repo
 */
export const folderName = (repo) => repo.slice(repo.lastIndexOf("/") + 1);
