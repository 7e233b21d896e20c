// The page's entry point. It shows the view that the URL names, and passes it snapshots of the fleet and key presses.

import { followSnapshots, isPaired } from "./api.js";
import { compareView } from "./compare.js";
import { errorElement, showDialog } from "./dialogs.js";
import { button, h, navigate, setChildren } from "./dom.js";
import { featureView } from "./feature.js";
import { inboxView } from "./inbox.js";
import { newTaskView } from "./new_task.js";
import { pairFromLink, pairingView } from "./pairing.js";
import { reviewView } from "./review.js";

/** @import { Keys, Snapshot, View } from "./types.js" */

/** @type {Record<string, (query: URLSearchParams) => View | Promise<View>>} */
const VIEWS = {
  "/": inboxView,
  "/feature": featureView,
  "/review": reviewView,
  "/compare": compareView,
  "/new": newTaskView,
};
const LOADING_DELAY = 200; // ms before "Loading…" appears, so that it does not flash before a quick view

/**
 * Return the element of index.html that has this id.
 * @param {string} id
 */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {View | undefined} */
let view;
let visit = new AbortController(); // aborted when the view is left
let waitingCount = 0;

/** Leave the current view, show the one for the URL, and keep that up to date. */
async function showCurrentUrl() {
  visit.abort();
  view?.leave?.();
  view = undefined;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();

  visit = new AbortController();
  const { signal } = visit;
  const query = new URLSearchParams(location.search);
  const loadingTimer = setTimeout(() => {
    if (!signal.aborted) setChildren(byId("view"), h("p", "empty", "Loading…"));
  }, LOADING_DELAY);

  const pairingError = await pairFromLink();
  document.body.classList.toggle("unpaired", !isPaired());
  const loaded = isPaired() ? await loadView(query) : pairingView(pairingError);
  clearTimeout(loadingTimer);
  if (signal.aborted) {
    loaded.leave?.();
    return;
  }

  view = loaded;
  setChildren(byId("view"), view.element);
  scrollTo(0, 0);
  const autofocused = view.element.querySelector("[autofocus]");
  const focusTarget = autofocused instanceof HTMLElement ? autofocused : byId("view");
  focusTarget.focus({ preventScroll: true });
  updateTabTitle();
  await followSnapshots(query.get("name") ?? "", onSnapshot, onConnection, signal);
}

/**
 * Show or hide the banner that says that the server cannot be reached.
 * @param {boolean} online
 */
function onConnection(online) {
  byId("offline").toggleAttribute("hidden", online);
}

/**
 * Return the view for the URL's path or, if that cannot be loaded, a view of the error.
 * @param {URLSearchParams} query
 * @returns {Promise<View>}
 */
async function loadView(query) {
  try {
    const createView = VIEWS[location.pathname] ?? inboxView;
    return await createView(query);
  } catch (error) {
    const buttons = h(
      "div",
      "buttons",
      button("Try again", showCurrentUrl, "primary"),
      h("a", { href: "/", class: "button" }, "Inbox"),
    );
    return {
      title: "Not available",
      element: h("div", "page narrow stack", h("h1", "", "Not available"), errorElement(error), buttons),
    };
  }
}

/**
 * Show how many features are waiting, and pass the snapshot to the current view.
 * @param {Snapshot} snapshot
 */
function onSnapshot(snapshot) {
  waitingCount = snapshot.rows.filter((row) => row.needsPerson).length;
  byId("waiting").hidden = !waitingCount;
  byId("waiting").textContent = `${waitingCount} waiting`;
  updateTabTitle();
  view?.onSnapshot?.(snapshot);
}

/** Put the number of waiting features and the view's title in the browser's tab. */
function updateTabTitle() {
  let title = "woodlot";
  if (view?.title) title = `${view.title} · ${title}`;
  if (waitingCount) title = `(${waitingCount}) ${title}`;
  document.title = title;
}

/**
 * Return the keys that work now: the current view's, and those of every view.
 * @returns {Keys}
 */
function keys() {
  return {
    ...view?.keys,
    S: ["New task", () => navigate("/new")],
    q: ["Back to the inbox", () => navigate("/")],
    "?": ["List the keys", listKeys],
  };
}

/** Show a dialog that lists the keys. */
function listKeys() {
  const rows = Object.entries(keys()).map(([key, [meaning]]) =>
    h("div", "", h("dt", "", h("kbd", "", key)), h("dd", "", meaning)),
  );
  return showDialog("Keys", h("dl", "keys", rows));
}

/**
 * Run a key's action, unless the key is meant for a field, a control, a dialog or the browser.
 * @param {KeyboardEvent} event
 */
function onKeyDown(event) {
  const target = event.target instanceof Element ? event.target : null;
  const isTyping = target?.closest("textarea, select, input:not([type=checkbox])");
  const isPressingControl = event.key === "Enter" && target?.closest("a, button, summary");
  const hasModifier = event.metaKey || (event.ctrlKey && !event.altKey); // AltGr, which types brackets, is Ctrl+Alt
  const isDialogOpen = document.querySelector("dialog[open]");
  if (isTyping || isPressingControl || hasModifier || isDialogOpen) return;

  const action = keys()[event.key]?.[1];
  if (!action) return;
  event.preventDefault();
  action();
}

/**
 * Follow a plain click on a link to another view, without reloading the page.
 * @param {MouseEvent} event
 */
function onClick(event) {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  if (!link) return;

  const isInternal = link.origin === location.origin && !link.target;
  const hasModifier = event.metaKey || event.ctrlKey || event.shiftKey;
  if (isInternal && !hasModifier) {
    event.preventDefault();
    navigate(link.href);
  }
}

addEventListener("keydown", onKeyDown);
addEventListener("click", onClick);
byId("keys").addEventListener("click", listKeys);
addEventListener("popstate", showCurrentUrl);
showCurrentUrl();
