// Building elements. Text is only ever set as text, so nothing that an agent wrote can become markup.

/** @typedef {Node | string | number | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {string | Record<string, unknown>} given its classes, or its attributes and `onevent` listeners
 * @param {...(Child | Child[])} children
 */
export function h(tag, given = "", ...children) {
  const element = document.createElement(tag);
  for (const [key, value] of Object.entries(typeof given === "string" ? { class: given } : given)) {
    if (typeof value === "function") element.addEventListener(key.slice(2), (event) => value(event));
    else if (value || value === 0) element.setAttribute(key, value === true ? "" : String(value));
  }
  element.append(...present(children));
  return element;
}

/** @param {(Child | Child[])[]} children */
function present(children) {
  return children
    .flat()
    .filter(Boolean)
    .map((child) => (child instanceof Node ? child : String(child)));
}

/**
 * Replace an element's children.
 * @param {Element} parent
 * @param {...(Child | Child[])} children
 */
export const fill = (parent, ...children) => keepingFocus(parent, () => parent.replaceChildren(...present(children)));

/**
 * An element loses the focus when it is moved, and what is typed next would be taken for keys. So the focus goes back
 * to it, or to the one with the same `data-key` or label.
 * @param {Element} parent
 * @param {() => void} redraw
 */
export function keepingFocus(parent, redraw) {
  const was = document.activeElement;
  const inside = was instanceof HTMLElement && was !== parent && parent.contains(was);
  redraw();
  if (!inside) return;
  /** @param {HTMLElement} one */
  const label = (one) => one.dataset.key ?? one.ariaLabel ?? one.textContent;
  const next = was.isConnected
    ? was
    : [...parent.querySelectorAll(was.tagName)].find((one) => one instanceof HTMLElement && label(one) === label(was));
  if (next instanceof HTMLElement) next.focus({ preventScroll: true });
}

/**
 * While its action runs, it cannot be pressed again.
 * @param {string} label
 * @param {() => unknown} action
 * @param {string | Record<string, unknown>} [more]
 */
export function button(label, action, more = "") {
  const element = h("button", { type: "button", ...(typeof more === "string" ? { class: more } : more) }, label);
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
 * @param {string} view
 * @param {Record<string, string>} query
 */
export const address = (view, query) => `/${view}?${new URLSearchParams(query)}`;

/** @param {string} url */
export function go(url) {
  history.pushState(null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
}

/**
 * A link that leaves the page. Anything but a web address stays text.
 * @param {string} url
 * @param {string} label
 */
export function outward(url, label = url) {
  return /^https?:\/\//.test(url)
    ? h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, label)
    : h("span", "", label);
}

/**
 * @param {number} number
 * @param {string} noun
 */
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} seconds */
export function span(seconds) {
  if (seconds < 60) return `${Math.max(0, Math.round(seconds))} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  return seconds < 86400 ? `${Math.floor(seconds / 3600)} h` : counted(Math.floor(seconds / 86400), "day");
}

/** @param {string} timestamp */
export function ago(timestamp) {
  const seconds = (Date.now() - Date.parse(timestamp)) / 1000;
  return seconds < 60 ? "just now" : `${span(seconds)} ago`;
}

/** @param {{added: number, deleted: number}[]} files */
export function size(files) {
  const added = files.reduce((sum, file) => sum + file.added, 0);
  const deleted = files.reduce((sum, file) => sum + file.deleted, 0);
  return h("span", "size", h("span", "good", `+${added}`), " ", h("span", "bad", `−${deleted}`));
}

/**
 * Characters that would hide or reorder text are spelt out.
 * @param {string} text
 */
export const revealed = (text) =>
  text.replace(
    /(?![\n\t])[\p{Cc}\p{Cf}\p{Cs}]/gu,
    (found) => `<U+${found.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}>`,
  );

/** @param {string} repo */
export const folderOf = (repo) => repo.slice(repo.lastIndexOf("/") + 1);
