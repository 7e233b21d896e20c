// Going from screen to screen. Each entry of the browser's history remembers its place: the scroll position, the focus,
// and whatever its screen keeps there. Back and a reload return to that.

import { elementWithKey, redraw } from "./render.js";
import { MONTH, randomId, Store } from "./storage.js";

const places = new Store(sessionStorage, "place", MONTH);
const INBOX = "inbox"; // all visits to the inbox share one place

/** The visit to the current screen. `hasArrived` is set once the screen has been put at its place. */
export const visit = { number: 0, entry: currentEntry(), hasArrived: false };

/** @type {(() => void)[]} */
const leavingListeners = [];

/** Return the id of the current history entry, giving it one if need be. */
function currentEntry() {
  if (location.pathname === "/") return INBOX;
  if (!history.state?.entry) history.replaceState({ entry: randomId() }, "");
  return /** @type {string} */ (history.state.entry);
}

/**
 * Return what the current screen has kept under a name, or undefined.
 * @param {string} name
 */
export const kept = (name) => places.get(`${visit.entry} ${name}`);

/**
 * Keep a value with the current screen's place.
 * @param {string} name
 * @param {unknown} value
 */
export const keep = (name, value) => places.set(`${visit.entry} ${name}`, value);

/**
 * Return the URL of one of a feature's screens.
 * @param {string} screen
 * @param {string} name
 * @param {Record<string, string>} [more]
 */
export const screenUrl = (screen, name, more) => `/${screen}?${new URLSearchParams({ name, ...more })}`;

/**
 * Return a value from the URL's query, or null.
 * @param {string} name
 */
export const queryValue = (name) => new URLSearchParams(location.search).get(name);

/**
 * Change values in the URL's query, staying on the screen. Null removes one.
 * @param {Record<string, string | null>} values
 */
export function setQuery(values) {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(values)) {
    if (value === null) url.searchParams.delete(name);
    else url.searchParams.set(name, value);
  }
  history.replaceState(history.state, "", url);
  redraw();
}

/**
 * Show the screen at this URL, without reloading the page.
 * @param {string} url
 */
export function navigate(url) {
  history.pushState(null, "", url);
  beginVisit();
}

/**
 * Have a function called whenever a screen is left.
 * @param {() => void} listener
 */
export function onLeaving(listener) {
  leavingListeners.push(listener);
}

/** Leave the screen that is still drawn, for the one that the URL names. */
function beginVisit() {
  for (const listener of leavingListeners) listener();
  rememberPlace();
  Object.assign(visit, { number: visit.number + 1, entry: currentEntry(), hasArrived: false });
  redraw();
}

function rememberPlace() {
  if (!visit.hasArrived) return;
  const focused = document.activeElement;
  keep("position", { top: scrollY, focusKey: focused instanceof HTMLElement ? focused.dataset.key : undefined });
}

/** Put a screen whose content has just been drawn at its place or, on a first visit, at its top. */
export function arrive() {
  visit.hasArrived = true;
  const { top = 0, focusKey = "" } = kept("position") ?? {};
  scrollTo(0, top);

  const focused =
    elementWithKey(focusKey) ?? document.querySelector("main [autofocus]") ?? document.querySelector("main");
  if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
  if (focused instanceof HTMLTextAreaElement) focused.scrollIntoView({ block: "center" });
}

/**
 * Follow a plain click on a link to another screen.
 * @param {MouseEvent} event
 */
function onClick(event) {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  const isInternal = link?.origin === location.origin && !link.target;
  const hasModifier = event.metaKey || event.ctrlKey || event.shiftKey;
  if (isInternal && !hasModifier) {
    event.preventDefault();
    navigate(link.href);
  }
}

history.scrollRestoration = "manual";
addEventListener("click", onClick);
addEventListener("popstate", beginVisit);
addEventListener("pagehide", rememberPlace);
