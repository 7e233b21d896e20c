// Showing the view that the address names, and keeping it fed with news and keys.

import { follow, isPaired } from "./api.js";
import { compareView } from "./compare.js";
import { explained, show } from "./dialogs.js";
import { button, fill, go, h } from "./dom.js";
import { featureView } from "./feature.js";
import { inboxView } from "./inbox.js";
import { newTaskView } from "./new_task.js";
import { pairFromLink, pairingView } from "./pairing.js";
import { reviewView } from "./review.js";

/** @import { Keys, News, View } from "./types.js" */

/** @type {Record<string, (query: URLSearchParams) => View | Promise<View>>} */
const VIEWS = {
  "/": inboxView,
  "/feature": featureView,
  "/review": reviewView,
  "/compare": compareView,
  "/new": newTaskView,
};
const LOADING_DELAY = 200; // ms; a quicker view is not preceded by a flash

/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {View | undefined} */
let view;
let visit = new AbortController();
let waiting = 0;

async function open() {
  visit.abort();
  view?.leave?.();
  view = undefined;
  visit = new AbortController();
  const { signal } = visit;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  const query = new URLSearchParams(location.search);
  const loading = setTimeout(() => signal.aborted || fill(part("view"), h("p", "empty", "Loading…")), LOADING_DELAY);
  const trouble = await pairFromLink();
  document.body.classList.toggle("unpaired", !isPaired());
  const opened = isPaired() ? await opening(query) : pairingView(trouble);
  clearTimeout(loading);
  if (signal.aborted) return opened.leave?.();
  view = opened;
  fill(part("view"), view.element);
  scrollTo(0, 0);
  const first = view.element.querySelector("[autofocus]");
  (first instanceof HTMLElement ? first : part("view")).focus({ preventScroll: true });
  nameTab();
  return follow(query.get("name") ?? "", hear, (online) => part("offline").toggleAttribute("hidden", online), signal);
}

/**
 * @param {URLSearchParams} query
 * @returns {Promise<View>}
 */
async function opening(query) {
  try {
    return await (VIEWS[location.pathname] ?? inboxView)(query);
  } catch (error) {
    const ways = h(
      "div",
      "buttons",
      button("Try again", open, "primary"),
      h("a", { href: "/", class: "button" }, "Inbox"),
    );
    return {
      title: "Not available",
      element: h("div", "page narrow stack", h("h1", "", "Not available"), explained(error), ways),
    };
  }
}

/** @param {News} news */
function hear(news) {
  waiting = news.rows.filter((row) => row.needsPerson).length;
  part("waiting").hidden = !waiting;
  part("waiting").textContent = `${waiting} waiting`;
  nameTab();
  view?.hear?.(news);
}

function nameTab() {
  document.title = `${waiting ? `(${waiting}) ` : ""}${view?.title ? `${view.title} · ` : ""}woodlot`;
}

/** @returns {Keys} */
function keys() {
  return {
    ...view?.keys,
    S: ["New task", () => go("/new")],
    q: ["Back to the inbox", () => go("/")],
    "?": ["List the keys", listKeys],
  };
}

function listKeys() {
  const rows = Object.entries(keys()).map(([key, [meaning]]) =>
    h("div", "", h("dt", "", h("kbd", "", key)), h("dd", "", meaning)),
  );
  return show("Keys", h("dl", "keys", rows));
}

addEventListener("keydown", (event) => {
  const typing =
    event.target instanceof Element && event.target.closest("textarea, select, input:not([type=checkbox])");
  const pressing =
    event.key === "Enter" && event.target instanceof Element && event.target.closest("a, button, summary");
  const modified = event.metaKey || (event.ctrlKey && !event.altKey); // AltGr types brackets
  const action = keys()[event.key]?.[1];
  if (action && !typing && !pressing && !modified && !document.querySelector("dialog[open]")) {
    event.preventDefault();
    action();
  }
});

addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest("a");
  if (link && link.origin === location.origin && !link.target && !(event.metaKey || event.ctrlKey || event.shiftKey)) {
    event.preventDefault();
    go(link.href);
  }
});

part("keys").addEventListener("click", listKeys);
addEventListener("popstate", open);
open();
